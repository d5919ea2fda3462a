// A port's counters in sysfs. The files stay open, because they are read before every attempt.
#pragma once

#include "base/files.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

class CounterFiles {
 public:
  CounterFiles() = default;
  explicit CounterFiles(const std::filesystem::path& port_folder);

  // A counter that cannot be read is left out.
  [[nodiscard]] Counts read() const;
  // How old a value can be, since the kernel caches them.
  [[nodiscard]] Seconds lag() const;

 private:
  using File = std::pair<std::string, FileDescriptor>;

  std::vector<File> files_;
  std::chrono::milliseconds lifespan_{};
};

}  // namespace pairqual
