#include "matrix/causes/switch_scopes.hpp"

#include <algorithm>
#include <map>

namespace pairqual::diagnosis {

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

std::vector<Scope> switch_scopes(const AttemptTable& table) {
  std::map<std::string, std::vector<DeviceIndex>> members;
  for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
    members[switch_of(table, device)].push_back(device);
  }
  std::vector<Scope> scopes;
  for (const auto& [name, devices] : members) {
    if (name.empty() || devices.size() < 2) continue;
    Leaf leaf{name, devices, std::vector<bool>(table.devices().size())};
    for (const DeviceIndex device : devices) leaf.holds[device] = true;
    scopes.push_back(
        {.kind = FindingKind::leaf_switch, .leaf = std::make_shared<Leaf>(std::move(leaf))});
  }
  return scopes;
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
