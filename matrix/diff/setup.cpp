// How the versions and the settings of two runs differ.
#include <fmt/format.h>

#include <algorithm>

#include "matrix/diff/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// Each host as it was last listed: a resumed or imported run has several inventories.
Inventory last_state(const RunRecord& record, const HostAlias& alias) {
  std::vector<const Inventory*> in_order;
  for (const Inventory& inventory : record.inventories) in_order.push_back(&inventory);
  std::ranges::stable_sort(in_order, {}, &Inventory::time);
  std::map<std::string, const HostInventory*> last;
  for (const Inventory* inventory : in_order) {
    for (const HostInventory& host : inventory->hosts) last[host.name] = &host;
  }
  Inventory state;
  for (const auto& entry : last) {
    HostInventory& host = state.hosts.emplace_back(*entry.second);
    if (host.name == alias.before) host.name = alias.after;
    for (DeviceInventory& device : host.devices) device.name = alias.translate(device.name);
  }
  return state;
}

// Where a run is written, and what it is compared with, changes nothing that it measures.
Facts flags_of(const RunRecord& record) {
  Facts flags;
  for (const auto& [name, value] : record.settings) {
    if (name != "out" && name != "baseline" && name != "tolerance") flags["--" + name] = value;
  }
  return flags;
}

Facts configuration_of(const DeviceInventory& device) {
  Facts values{{"link_layer", device.link_layer},
               {"port_state", device.port_state},
               {"pci_address", device.pci_address},
               {"netdev", device.netdev},
               {"gid", device.gid},
               {"gid_type", device.gid_type},
               {"subnet", device.subnet}};
  if (device.rate_gbps) values["rate_gbps"] = fmt::format("{}", *device.rate_gbps);
  if (device.mtu_bytes) values["mtu_bytes"] = std::to_string(*device.mtu_bytes);
  if (device.gid_index) values["gid_index"] = std::to_string(*device.gid_index);
  if (device.numa_node) values["numa_node"] = std::to_string(*device.numa_node);
  if (device.pcie) {
    values["pcie"] = fmt::format("{} GT/s x{}", device.pcie->speed_gts, device.pcie->width);
  }
  return values;
}

// Calls `compare` for what both lists name, and notes what only one does.
template <class Subject>
void match(const std::vector<Subject>& before, const std::vector<Subject>& after, RunDiff& diff,
           const auto& compare) {
  std::map<std::string_view, const Subject*> unmatched;
  for (const Subject& subject : before) unmatched[subject.name] = &subject;
  for (const Subject& subject : after) {
    if (const auto old = unmatched.extract(subject.name)) {
      compare(*old.mapped(), subject);
    } else {
      diff.settings.push_back({subject.name, "listed", "no", "yes"});
    }
  }
  for (const auto& gone : unmatched)
    diff.settings.push_back({gone.second->name, "listed", "yes", "no"});
}

}  // namespace

void compare_setups(const RunRecord& before, const RunRecord& after, const HostAlias& alias,
                    RunDiff& diff) {
  const Inventory old_state = last_state(before, alias);
  const Inventory new_state = last_state(after, {});
  diff.versions = inventory_changes(old_state, new_state);
  if (alias.before != alias.after) diff.settings.push_back({"", "host", alias.before, alias.after});
  compare_facts("", flags_of(before), flags_of(after), "unset", diff.settings);
  const auto compare_devices = [&](const DeviceInventory& was, const DeviceInventory& is) {
    compare_facts(is.name, configuration_of(was), configuration_of(is), "unset", diff.settings);
  };
  const auto compare_hosts = [&](const HostInventory& was, const HostInventory& is) {
    compare_facts(is.name, was.environment, is.environment, "unset", diff.settings);
    match(was.devices, is.devices, diff, compare_devices);
  };
  match(old_state.hosts, new_state.hosts, diff, compare_hosts);
}

}  // namespace pairqual::diagnosis
