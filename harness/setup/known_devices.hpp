// What a job that makes many runs has met before. What is gone since must not just drop out.
#pragma once

#include "harness/setup/device_problem.hpp"
#include "harness/setup/fleet_options.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

struct KnownDevices {
  std::map<std::string, std::string> guids;  // by the full name of each device that was tested
  std::vector<Host> lost_hosts;              // as they were last seen
};

// As choose_devices(), and the flags may also choose known devices that are not there. Gives those.
// A known device is expected to work, as one that the user named is.
std::vector<DeviceName> choose_with_known(Fleet& fleet, const FleetOptions& options,
                                          const PairRequest& pairs, const KnownDevices& known);

// Once the fleet is described: why one of those is not tested. Nothing if it only has a new name.
std::optional<DeviceProblem> why_absent(const DeviceName& device, const Fleet& fleet,
                                        const KnownDevices& known);

}  // namespace pairqual
