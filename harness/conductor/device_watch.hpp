// Decides when a device has hung or crashed often enough to be retired.
#pragma once

#include <set>

#include "harness/runners/runner.hpp"

namespace pairqual {

class DeviceWatch {
 public:
  // Gives why the device at that end is to be retired, if it is. The attempt must have a result.
  std::optional<DeviceProblem> observe(const Runner::Ended& ended, End end);

 private:
  std::map<DeviceIndex, std::set<DeviceIndex>> lost_with_;  // its peers, since its last pass
};

}  // namespace pairqual
