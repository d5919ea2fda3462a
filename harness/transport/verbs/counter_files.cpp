#include "harness/transport/verbs/counter_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"

namespace pairqual {

CounterFiles::CounterFiles(const std::filesystem::path& port_folder) {
  for (const char* folder : {"counters", "hw_counters"}) {
    for (const std::string& name : list_folder(port_folder / folder)) {
      if (name == "lifespan") continue;  // a setting: how long values are cached
      FileDescriptor file{open((port_folder / folder / name).c_str(), O_RDONLY | O_CLOEXEC)};
      if (file) files_.emplace_back(name, std::move(file));
    }
  }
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
