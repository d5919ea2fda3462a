#include "matrix/records/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pairqual {

std::string PartitionKey::text() const {
  return fmt::format("{:#06x}", key);
}

std::string model_of(const DeviceInventory& device) {
  if (device.board != unknown_fact) return device.board;
  return device.pci_id.empty() ? device.driver : device.driver + " " + device.pci_id;
}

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

void compare_facts(const std::string& subject, Facts before, Facts after, const char* missing,
                   std::vector<FactChange>& changes) {
  for (const auto& fact : before) after.try_emplace(fact.first, missing);
  for (const auto& [what, value] : after) {
    const std::string& old_value = before.try_emplace(what, missing).first->second;
    if (old_value != value) changes.push_back({subject, what, old_value, value});
  }
}

double pcie_gbps(double speed_gts, std::uint32_t width) {
  const double payload_share = speed_gts <= 5 ? 8.0 / 10 : 128.0 / 130;
  return speed_gts * width * payload_share;
}

std::vector<FactChange> inventory_changes(const Inventory& before, const Inventory& after) {
  std::vector<FactChange> changes;
  for (const HostInventory& host : after.hosts) {
    const auto old_host = std::ranges::find(before.hosts, host.name, &HostInventory::name);
    if (old_host == before.hosts.end()) continue;
    compare_facts(host.name, facts_of(*old_host), facts_of(host), "absent", changes);
    for (const DeviceInventory& device : host.devices) {
      const auto old = std::ranges::find(old_host->devices, device.name, &DeviceInventory::name);
      if (old == old_host->devices.end()) continue;
      compare_facts(device.name, facts_of(*old), facts_of(device), "absent", changes);
    }
  }
  return changes;
}

}  // namespace pairqual
