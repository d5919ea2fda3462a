// From findings and pairs to a row for each device.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

// What a finding means for the devices that it concerns, if it stands.
struct DevicesOfFinding {
  DeviceStanding standing = DeviceStanding::affected;
  std::vector<std::string> devices;
};
DevicesOfFinding devices_of(const Finding& finding);

// Sets `device_health`. Call it last: it reads the pairs, the findings, the history and the
// verdict.
void add_device_health(const diagnosis::AttemptTable& table, const std::set<std::string>& replaced,
                       Summary& summary);

}  // namespace pairqual
