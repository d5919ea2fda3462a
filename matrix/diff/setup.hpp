// How the versions and the settings of two runs differ.
#pragma once

#include "matrix/diff/diff.hpp"

namespace pairqual {

// Two runs on one host each, under different names: a container's, or another node's.
struct HostAlias {
  std::string before;
  std::string after;

  // A device of the earlier run, as the later one would name it.
  [[nodiscard]] std::string translate(const std::string& device) const {
    return before != after && device.starts_with(before + "/")
               ? after + device.substr(before.size())
               : device;
  }
};

void compare_setups(const RunRecord& before, const RunRecord& after, const HostAlias& alias,
                    RunDiff& diff);

}  // namespace pairqual
