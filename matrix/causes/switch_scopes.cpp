#include "matrix/causes/switch_scopes.hpp"

#include <algorithm>
#include <map>

namespace pairqual::diagnosis {

std::string subnet_of(const AttemptTable& table, DeviceIndex device) {
  const DeviceInventory* facts = table.inventory(device);
  return facts == nullptr || facts->subnet == unknown_fact ? "" : facts->subnet;
}

std::string switch_of(const AttemptTable& table, DeviceIndex device) {
  const DeviceInventory* facts = table.placed_inventory(device);
  return facts == nullptr ? "" : facts->leaf_switch;
}

std::string rail_of(const AttemptTable& table, DeviceIndex device) {
  const DeviceInventory* facts = table.placed_inventory(device);
  return pairqual::rail_of({table.devices()[device], facts != nullptr ? facts->rail : ""});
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
  std::vector<Placement> placements;
  bool any = false;
  for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
    const DeviceInventory* facts = table.placed_inventory(device);
    placements.push_back(
        {table.devices()[device], facts == nullptr ? "" : facts->rail, switch_of(table, device)});
    any = any || facts != nullptr;
  }
  if (!any) return {};
  sort_by_switch(placements);
  return placements;
}

}  // namespace pairqual::diagnosis
