// What a table's devices have in common: a host, a subnet, a rail or a leaf switch.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual::diagnosis {

// Each is empty if it is not known.
std::string host_name_of(const AttemptTable& table, DeviceIndex device);
std::string subnet_of(const AttemptTable& table, DeviceIndex device);
std::string switch_of(const AttemptTable& table, DeviceIndex device);
// Never empty.
std::string rail_of(const AttemptTable& table, DeviceIndex device);
// One of those.
using Label = std::string (*)(const AttemptTable&, DeviceIndex);

// Each device's group, which has the number of its first device.
using Groups = std::vector<DeviceIndex>;
inline constexpr DeviceIndex no_group = UINT32_MAX;

Groups groups_by(Label label_of, const AttemptTable& table);
// The devices of each group, in the order of the groups.
std::vector<std::vector<DeviceIndex>> members_of(const Groups& groups);

inline bool crosses(const Groups& groups, Pair pair) {
  const DeviceIndex from = groups[pair.initiator];
  const DeviceIndex to = groups[pair.target];
  return from != to && from != no_group && to != no_group;
}

// Every device, in the order of its cabling. Empty if there is no topology.
std::vector<Placement> topology_of(const AttemptTable& table);

}  // namespace pairqual::diagnosis
