#include "harness/transport/verbs/counter_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {

CounterFiles::CounterFiles(const std::filesystem::path& port_folder) {
  // Some drivers count for the whole device.
  for (const std::filesystem::path& folder :
       {port_folder / "counters", port_folder / "hw_counters", port_folder / "../../hw_counters"}) {
    for (const std::string& name : list_folder(folder)) {
      if (name == "lifespan") {
        lifespan_ =
            std::max(lifespan_, std::chrono::milliseconds(read_number(folder / name).value_or(0)));
      } else if (!contains(files_, name, &File::first)) {
        FileDescriptor file{open((folder / name).c_str(), O_RDONLY | O_CLOEXEC)};
        if (file) files_.emplace_back(name, std::move(file));
      }
    }
  }
}

Seconds CounterFiles::lag() const {
  using namespace std::chrono_literals;
  // The kernel counts it in ticks of up to 10 ms, and includes the last one.
  return lifespan_ == 0ms ? 0s : std::min<Seconds>(lifespan_ + 11ms, 1s);
}

Counts CounterFiles::read() const {
  Counts counts;
  for (const auto& [name, file] : files_) {
    std::array<char, 32> text{};
    const ssize_t length = pread(file.get(), text.data(), text.size(), 0);
    if (length <= 0) continue;
    if (const auto value = to_number(trim({text.data(), static_cast<std::size_t>(length)}))) {
      counts[name] = *value;
    }
  }
  return counts;
}

}  // namespace pairqual
