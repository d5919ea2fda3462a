#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"

namespace pairqual::doctor {
namespace {

// The ports of one fabric that have the same keys.
struct Tenant {
  std::vector<PartitionKey> keys;
  std::vector<std::string> ports;
  std::size_t reached = 0;  // other ports, by each of these

  [[nodiscard]] bool reaches(const Tenant& other) const {
    return std::ranges::any_of(keys, [&](const PartitionKey& own) {
      return std::ranges::any_of(other.keys, [&](const auto& key) { return own.reaches(key); });
    });
  }
};
using Tenants = std::map<std::vector<std::uint16_t>, Tenant>;

void check_tenants(Tenants& tenants, Complaints& found) {
  std::size_t ports = 0;
  std::size_t in_touch = 0;  // a port that reaches nobody is no complaint against all the others
  for (auto& [keys, tenant] : tenants) {
    for (const auto& [other_keys, other] : tenants) {
      if (tenant.reaches(other)) tenant.reached += other.ports.size() - (&other == &tenant ? 1 : 0);
    }
    ports += tenant.ports.size();
    if (tenant.reached > 0) in_touch += tenant.ports.size();
  }
  for (const auto& [keys, tenant] : tenants) {
    const bool limited = std::ranges::none_of(tenant.keys, &PartitionKey::full_member);
    const bool alone = tenant.reached == 0 && ports > 1;
    std::vector<std::string> faults;
    if (limited) faults.emplace_back("is only a limited member, and two of those cannot talk");
    if (alone) {
      faults.emplace_back("can reach no other port of its fabric");
    } else if (tenant.reached + 1 < in_touch) {
      faults.push_back(fmt::format("cannot reach {} of its fabric",
                                   count_of(in_touch - tenant.reached - 1, "other port")));
    }
    if (faults.empty()) continue;
    found.push_back(
        {alone ? Severity::problem : Severity::warning, Check::pkey, tenant.ports,
         fmt::format("with its P_Keys ({}) it {}",
                     short_list(texts_of(tenant.keys, &PartitionKey::text)), join(faults, "; it ")),
         "in the subnet manager, make the ports that must talk full members of one partition; or "
         "choose the ports of one partition with --devices"});
  }
}

}  // namespace

void check_partitions(std::span<const HostFacts> hosts, Complaints& found) {
  std::map<std::string, Tenants> fabrics;
  for (const HostFacts& host : hosts) {
    for (const DeviceInventory& device : host.inventory.devices) {
      if (device.link_layer != "InfiniBand" || device.port_state != "ACTIVE" ||
          device.pkeys.empty())
        continue;
      std::vector<std::uint16_t> keys = transformed(device.pkeys, &PartitionKey::key);
      sort_unique(keys);
      Tenant& tenant = fabrics[device.fabric][keys];
      tenant.keys = device.pkeys;
      tenant.ports.push_back(device.name);
    }
  }
  for (auto& fabric : fabrics) check_tenants(fabric.second, found);
}

}  // namespace pairqual::doctor
