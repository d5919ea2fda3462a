// How the versions and the settings of two sides differ.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "matrix/diff/steps.hpp"

namespace pairqual::diffing {
namespace {

// Each host as it was last listed: a resumed or imported run has several inventories.
using LastListed = std::map<std::string, const HostInventory*>;
LastListed last_listed(const RunRecord& record) {
  std::vector<const Inventory*> in_order;
  for (const Inventory& inventory : record.inventories) in_order.push_back(&inventory);
  std::ranges::stable_sort(in_order, {}, &Inventory::time);
  LastListed last;
  for (const Inventory* inventory : in_order) {
    for (const HostInventory& host : inventory->hosts) last[host.name] = &host;
  }
  return last;
}

Inventory last_state(std::span<const StoredRun> runs, const HostAlias& alias) {
  LastListed last;
  for (const StoredRun& run : runs) {
    for (const auto& [name, host] : last_listed(run.record)) last[name] = host;
  }
  Inventory state;
  for (const auto& entry : last) {
    HostInventory& host = state.hosts.edit().emplace_back(*entry.second);
    if (host.name == alias.before) host.name = alias.after;
    for (DeviceInventory& device : host.devices) device.name = alias.translate(device.name);
  }
  return state;
}

// Where a run is written, and what it is compared with, changes nothing that it measures.
Facts flags_of(std::span<const StoredRun> runs) {
  std::map<std::string, std::vector<std::string>> values;
  std::map<std::string, std::size_t> runs_with;
  for (const StoredRun& run : runs) {
    for (const auto& [name, value] : run.record.settings) {
      if (name == "out" || name == "baseline" || name == "tolerance") continue;
      add_once(values[name], value);
      ++runs_with[name];
    }
  }
  Facts flags;
  for (auto& [name, all] : values) {
    std::ranges::sort(all, natural_less);
    if (runs_with[name] < runs.size()) all.emplace_back("unset");
    flags["--" + name] = short_list(all, 4, " or ");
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

MixedVersions mixed_versions(std::span<const StoredRun> runs) {
  MixedVersions mixed;
  if (runs.size() < 2) return mixed;
  std::map<std::string, Facts> known;                       // by host or device
  std::map<std::string, std::vector<std::string>> changed;  // the values, by component
  const auto see = [&](const std::string& subject, const Facts& facts, std::size_t run) {
    Facts& own = known[subject];
    for (const auto& [what, value] : facts) {
      if (what == "boot_id" || value == unknown_fact) continue;
      std::string& last = own.try_emplace(what, value).first->second;
      if (last == value) continue;
      add_once(changed[what], std::exchange(last, value));
      add_once(changed[what], value);
      mixed.first_latest = run;
    }
  };
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const auto& [name, host] : last_listed(runs[run].record)) {
      see(name, facts_of(*host), run);
      for (const DeviceInventory& device : host->devices) see(device.name, facts_of(device), run);
    }
  }
  const auto words = [](const auto& entry) {
    return fmt::format("{} {}", entry.first, list_in_words(entry.second, 3));
  };
  mixed.text = short_list(texts_of(changed, words), 3, "; ");
  return mixed;
}

void compare_setups(std::span<const StoredRun> before, std::span<const StoredRun> after,
                    const HostAlias& alias, RunDiff& diff) {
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
  match(old_state.hosts.get(), new_state.hosts.get(), diff, compare_hosts);
}

}  // namespace pairqual::diffing
