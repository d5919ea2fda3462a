#include "matrix/outcomes/device_labels.hpp"

#include <algorithm>
#include <map>

namespace pairqual::diagnosis {

std::string host_name_of(const AttemptTable& table, DeviceIndex device) {
  return table.hosts()[table.host_of(device)];
}

std::string subnet_of(const AttemptTable& table, DeviceIndex device) {
  const DeviceInventory* facts = table.inventory(device);
  return facts == nullptr || facts->subnet == unknown_fact ? "" : facts->subnet;
}

std::string switch_of(const AttemptTable& table, DeviceIndex device) {
  return table.placements()[device].leaf_switch;
}

std::string rail_of(const AttemptTable& table, DeviceIndex device) {
  return pairqual::rail_of(table.placements()[device]);
}

Groups groups_by(Label label_of, const AttemptTable& table) {
  std::map<std::string, DeviceIndex> firsts;
  Groups groups;
  for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
    const std::string label = label_of(table, device);
    groups.push_back(label.empty() ? no_group : firsts.try_emplace(label, device).first->second);
  }
  return groups;
}

std::vector<std::vector<DeviceIndex>> members_of(const Groups& groups) {
  std::vector<std::vector<DeviceIndex>> members(groups.size());
  for (DeviceIndex device = 0; device < groups.size(); ++device) {
    if (groups[device] != no_group) members[groups[device]].push_back(device);
  }
  std::erase_if(members, [](const auto& group) { return group.empty(); });
  return members;
}

std::vector<Placement> topology_of(const AttemptTable& table) {
  const auto unknown = [](const Placement& one) {
    return one.rail.empty() && one.leaf_switch.empty();
  };
  std::vector<Placement> placements = table.placements();
  if (std::ranges::all_of(placements, unknown)) return {};
  sort_by_switch(placements);
  return placements;
}

}  // namespace pairqual::diagnosis
