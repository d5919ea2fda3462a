#include "matrix/history/spellings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/name_positions.hpp"
#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

using NameSet = std::set<std::string>;
using Respellings = std::map<std::string, std::string>;

// `run` is a StoredRun, constant or not.
void for_each_host_name(auto& run, const auto& visit) {
  for (auto& lost : run.record.lost_ranks) visit(lost.host);
  for (auto& inventory : run.record.inventories) {
    for (auto& host : inventory.hosts) visit(host.name);
    for (auto& missing : inventory.missing_devices) visit(missing.host);
  }
}

void for_each_device_name(auto& run, const auto& visit) {
  for (auto& attempt : run.attempts) {
    visit(attempt.initiator);
    visit(attempt.target);
  }
  for (auto& device : run.record.plan.devices) visit(device);
  for (auto& untested : run.record.untested_devices) visit(untested.device);
  for (auto& round : run.record.plan.load) {
    for (auto& pair : round.pairs) {
      visit(pair.initiator);
      visit(pair.target);
    }
  }
  for (auto& inventory : run.record.inventories) {
    for (auto& host : inventory.hosts) {
      for (auto& device : host.devices) visit(device.name);
    }
  }
}

NameSet device_names_of(std::span<const StoredRun> runs) {
  NameSet devices;
  NamePositions seen;
  for (const StoredRun& run : runs) {
    for_each_device_name(run, [&](Interned device) {
      if (seen.find(device)) return;
      seen.set(device, 0);
      devices.insert(device);
    });
  }
  return devices;
}

NameSet hosts_among(std::span<const StoredRun> runs, const NameSet& devices) {
  NameSet hosts;
  for (const std::string& device : devices) hosts.insert(DeviceName::parse(device).host);
  for (const StoredRun& run : runs) {
    for_each_host_name(run, [&](const std::string& host) { hosts.insert(host); });
  }
  return hosts;
}

std::string comparable(std::string_view host) {
  return lower_case(host.substr(0, host.size() - (host.size() > 1 && host.ends_with('.') ? 1 : 0)));
}

Respellings fullest_names(const NameSet& hosts, std::vector<std::string>& notes) {
  Respellings usual;  // by the comparable name. Lower case sorts last, and so wins
  for (const std::string& host : hosts) usual[comparable(host)] = host;
  Respellings fullest;
  for (const std::string& host : hosts) {
    const std::string own = comparable(host);
    std::string longest = own;
    for (auto next = usual.lower_bound(own + ".");
         next != usual.end() && next->first.starts_with(own + "."); ++next) {
      if (adds_domain(longest, next->first)) {
        longest = next->first;
      } else if (adds_domain(own, next->first)) {
        notes.push_back(fmt::format("{} may be {} or {}, so it is counted separately", host,
                                    usual.at(longest), next->second));
        longest = own;
        break;
      }
    }
    fullest[host] = usual.at(longest);
  }
  return fullest;
}

// Names that one job had side by side are of different things, however alike they look.
void keep_apart(const std::vector<std::string>& side_by_side, Respellings& names) {
  Respellings first;
  NameSet disputed;
  for (const std::string& name : side_by_side) {
    const std::string& shared = names.at(name);
    if (first.try_emplace(shared, name).first->second != name) disputed.insert(shared);
  }
  if (disputed.empty()) return;
  for (auto& [name, shared] : names) {
    if (disputed.contains(shared)) shared = name;
  }
}

void respell(StoredRun& run, const Respellings& hosts, const Respellings& devices) {
  unfold_passes(run);
  for_each_device_name(run, [&](auto& device) { device = devices.at(device); });
  for_each_host_name(run, [&](std::string& host) { host = hosts.at(host); });
  // An imported pair lists a host for each of its ends.
  for (Inventory& inventory : run.record.inventories) {
    std::vector<HostInventory>& all = inventory.hosts.edit();
    const auto same = [](const auto& one, const auto& other) { return one.name == other.name; };
    all.erase(std::unique(all.begin(), all.end(), same), all.end());
  }
}

Respellings host_respellings(std::span<const StoredRun> runs, const NameSet& devices,
                             std::vector<std::string>& notes) {
  Respellings hosts = fullest_names(hosts_among(runs, devices), notes);
  for (const StoredRun& run : runs) {
    if (run.record.is_imported()) continue;
    for (const Inventory& inventory : run.record.inventories)
      keep_apart(texts_of(inventory.hosts, &HostInventory::name), hosts);
  }
  return hosts;
}

}  // namespace

std::set<std::string> host_names_of(std::span<const StoredRun> runs) {
  return hosts_among(runs, device_names_of(runs));
}

std::map<std::string, std::string> unified_host_names(std::span<const StoredRun> runs) {
  std::vector<std::string> notes;
  return host_respellings(runs, device_names_of(runs), notes);
}

std::vector<std::string> unify_spellings(std::span<StoredRun> runs) {
  std::vector<std::string> notes;
  const NameSet written = device_names_of(runs);
  const Respellings hosts = host_respellings(runs, written, notes);

  Respellings usual;  // devices, by their host and their name in lower case
  Respellings devices;
  for (const std::string& device : written) {
    const std::size_t start = device.find('/') + 1;
    const std::string host = start == 0 ? "" : hosts.at(device.substr(0, start - 1)) + "/";
    const std::string spelled = host + device.substr(start);
    std::string& name = usual[devices[device] = host + lower_case(device.substr(start))];
    name = std::max(name, spelled);
  }
  for (auto& entry : devices) entry.second = usual.at(entry.second);
  for (const StoredRun& run : runs) keep_apart(run.record.plan.devices, devices);

  std::vector<std::string> same;
  for (const auto& [host, fullest] : hosts) {
    if (host != fullest) same.push_back(fmt::format("{} as {}", host, fullest));
  }
  if (!same.empty()) notes.push_back("counted the host " + list_in_words(same, 4));
  if (same.empty() && usual.size() == devices.size()) return notes;
  for (StoredRun& run : runs) respell(run, hosts, devices);
  return notes;
}

}  // namespace pairqual
