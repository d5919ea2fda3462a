// The kernel's log, followed from some moment on.
#pragma once

#include "base/files.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

class KernelLog {
 public:
  KernelLog();

  void skip_to_now();
  // Adds the lines since the last call that mention RDMA or one of `subjects`.
  void add_to(EndEvidence& evidence, std::span<const std::string> subjects);

 private:
  FileDescriptor log_;
  int error_ = 0;
};

// "[12.345678] text" for a record of /dev/kmsg that mentions RDMA or one of `subjects`.
std::optional<std::string> driver_line(std::string_view record,
                                       std::span<const std::string> subjects);

}  // namespace pairqual
