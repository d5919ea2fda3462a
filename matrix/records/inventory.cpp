#include "matrix/records/inventory.hpp"

#include <algorithm>

namespace pairqual {
namespace {

using Facts = std::map<std::string, std::string>;

Facts facts_of(const HostInventory& host) {
  Facts facts = host.versions;
  facts.insert({{"boot_id", host.boot_id}, {"kernel", host.kernel}, {"os", host.os}});
  for (const auto& [name, version] : host.packages) facts["package " + name] = version;
  return facts;
}

Facts facts_of(const DeviceInventory& device) {
  return {{"firmware", device.firmware}, {"board", device.board},
          {"guid", device.guid},         {"driver", device.driver},
          {"provider", device.provider}, {"driver_version", device.driver_version}};
}

template <class Subject>
void compare(const Subject& before, const Subject& after, std::vector<InventoryChange>& changes) {
  Facts old_facts = facts_of(before);
  Facts new_facts = facts_of(after);
  for (const auto& fact : old_facts) new_facts.try_emplace(fact.first, "absent");
  for (const auto& [what, value] : new_facts) {
    const std::string& old_value = old_facts.try_emplace(what, "absent").first->second;
    if (old_value != value) changes.push_back({after.name, what, old_value, value});
  }
}

}  // namespace

double pcie_gbps(double speed_gts, std::uint32_t width) {
  const double payload_share = speed_gts <= 5 ? 8.0 / 10 : 128.0 / 130;
  return speed_gts * width * payload_share;
}

std::vector<InventoryChange> inventory_changes(const Inventory& before, const Inventory& after) {
  std::vector<InventoryChange> changes;
  for (const HostInventory& host : after.hosts) {
    const auto old_host = std::ranges::find(before.hosts, host.name, &HostInventory::name);
    if (old_host == before.hosts.end()) continue;
    compare(*old_host, host, changes);
    for (const DeviceInventory& device : host.devices) {
      const auto old = std::ranges::find(old_host->devices, device.name, &DeviceInventory::name);
      if (old != old_host->devices.end()) compare(*old, device, changes);
    }
  }
  return changes;
}

}  // namespace pairqual
