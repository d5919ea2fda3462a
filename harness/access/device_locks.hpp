// Advisory locks, so that two runs on a host do not disturb each other. Each is a name in Linux's
// abstract socket namespace: any user can take or see one, no file is left behind, and it goes with
// its process. It reaches as far as the network namespace does.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace pairqual {

class DeviceLocks {
 public:
  // Takes all of them or none, so that two runs never each wait for the other. Gives nothing if it
  // took them, or else who holds which. Throws EnvironmentError.
  std::optional<std::string> try_lock(std::span<const std::string> devices);
  void release() { held_.clear(); }

 private:
  std::vector<FileDescriptor> held_;
};

}  // namespace pairqual
