// warnings_about(): what a pass on these hosts would not show, and what may spoil the run.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/setup/compute_cards.hpp"
#include "harness/setup/steps.hpp"
#include "harness/supervisor/mpi_network.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/input/columns.hpp"

namespace pairqual {
namespace {

using Texts = std::vector<std::string>;
using Tested = std::span<const Device* const>;

// The names of the devices, under each text that `text_of` gives for them. It gives "" for none.
std::map<std::string, Texts> names_by(Tested devices, const auto& text_of) {
  std::map<std::string, Texts> groups;
  for (const Device* device : devices) {
    const std::string& text = text_of(device->described.inventory);
    if (!text.empty()) groups[text].push_back(device->name.full());
  }
  return groups;
}

std::string group_list(const std::map<std::string, Texts>& groups, const char* form) {
  return short_list(texts_of(groups,
                             [&](const auto& group) {
                               return fmt::format(fmt::runtime(form), group.first,
                                                  short_list(group.second, 2));
                             }),
                    8);
}

void warn_of_left_out(const Fleet& fleet, Texts& warnings) {
  std::map<std::string, Texts> by_reason;
  for (const Host& host : fleet.hosts) {
    for (const LeftOutPort& port : host.survey.host.left_out)
      by_reason[port.reason].push_back(port.name);
  }
  for (const auto& [reason, ports] : by_reason)
    warnings.push_back(fmt::format("left out {}: {}", short_list(ports), reason));
}

void warn_of_mpi(const Fleet& fleet, Tested devices, Texts& warnings) {
  Texts shared;
  for (const Device* device : devices) {
    if (contains(fleet.hosts[device->host].devices_shared_with_mpi, device->name.device))
      shared.push_back(device->name.full());
  }
  if (shared.empty()) return;
  warnings.push_back(
      shared_with_mpi_warning(fleet.hosts.front().survey.host.versions.at("mpi"), shared));
}

void warn_of_split_models(Tested devices, Texts& warnings) {
  std::map<std::string, Texts> fabrics_by_model;
  std::map<std::pair<std::string, std::uint32_t>, const DeviceInventory*> lids;
  Texts twice;
  for (const Device* device : devices) {
    const DeviceInventory& facts = device->described.inventory;
    if (!facts.lid) continue;
    add_once(fabrics_by_model[model_of(facts)], facts.fabric);
    const DeviceInventory& first =
        *lids.try_emplace({facts.fabric, *facts.lid}, &facts).first->second;
    if (have_one_lid(first, facts)) twice.push_back(first.name + " and " + facts.name);
  }
  for (const auto& [model, fabrics] : fabrics_by_model) {
    if (fabrics.size() < 2) continue;
    warnings.push_back(fmt::format(
        "cards of one model ({}) are on {} fabrics, and nothing is tested between those; if they "
        "should be one, check the links between the switches, and the subnet managers",
        model, fabrics.size()));
  }
  if (twice.empty()) return;
  warnings.push_back(fmt::format(
      "{} have the same LID, so they are on two fabrics that look alike; tell those apart with "
      "--groups",
      short_list(twice, 1)));
}

// Without its VPD, only its shape suggests that a card is the NVSwitches' bridge.
void warn_of_bridges(const Fleet& fleet, Tested devices, Texts& warnings) {
  constexpr std::size_t bridge_functions = 4;
  const ComputeCards compute{fleet};
  std::map<std::string, std::set<std::string>> ports_by_card;
  for (const Device* device : devices) {
    const DeviceInventory& facts = device->described.inventory;
    if (facts.lid && !facts.nearest_gpu.empty() && !compute.has(*device))
      ports_by_card[card_of(*device)].insert(facts.physical_port);
  }
  std::vector<DeviceName> suspects;
  std::set<std::string> names_of_others;
  for (const Device* device : devices) {
    if (ports_by_card[card_of(*device)].size() >= bridge_functions) {
      suspects.push_back(device->name);
    } else {
      names_of_others.insert(device->name.on_host());
    }
  }
  if (suspects.empty()) return;
  Texts terms;
  for (const DeviceName& name : suspects)
    add_once(terms, names_of_others.contains(name.on_host()) ? name.full() : name.on_host());
  warnings.push_back(fmt::format(
      "{} may be functions that only manage the NVSwitches, and those reach no other port. Only "
      "root can read the mark that proves it; run as root, or leave them out with {}",
      short_list(transformed(suspects, &DeviceName::full)),
      command_line({"--devices", "^" + join(terms, ",")})));
}

void warn_of_addresses(Tested devices, Texts& warnings) {
  Texts link_local;
  std::map<std::string, Texts> further;
  for (const Device* device : devices) {
    const std::vector<PortNetwork>& networks = device->described.inventory.networks;
    if (networks.empty() || device->port.gid_index) continue;
    if (!is_routable(networks.front())) link_local.push_back(device->name.full());
    for (const PortNetwork& network : networks) {
      if (is_routable(network) && network.subnet != networks.front().subnet)
        add_once(further[network.subnet], device->name.full());
    }
  }
  if (!link_local.empty()) {
    warnings.push_back(fmt::format(
        "no IP address that a router forwards on {}; the pairs there use link-local addresses, so "
        "they do not test the path that jobs take",
        short_list(link_local)));
  }
  if (further.empty()) return;
  warnings.push_back(fmt::format(
      "a pair tests only its first network. Not tested: {}; choose one with {} or --interface",
      group_list(further, "{} (on {})"), command_line({"--subnet", further.begin()->first})));
}

void warn_of_partitions(Tested devices, Texts& warnings) {
  const auto keys = names_by(devices, [](const DeviceInventory& facts) {
    Texts full;
    for (const PartitionKey key : facts.pkeys) {
      if (key.full_member()) full.push_back(fmt::format("{} at index {}", key.text(), key.index));
    }
    return full.size() > 1 ? list_in_words(full, 3) : "";
  });
  if (keys.empty()) return;
  warnings.push_back(fmt::format(
      "a pair tests only the first P_Key that works, and there are more: {}; choose one with "
      "--pkey-index",
      group_list(keys, "{} (on {})")));
}

void warn_of_mtus(Tested devices, Texts& warnings) {
  std::map<std::string, std::vector<const Device*>> by_fabric;
  for (const Device* device : devices)
    by_fabric[device->described.inventory.fabric].push_back(device);
  for (const auto& entry : by_fabric) {
    const auto mtus = names_by(entry.second, [](const DeviceInventory& facts) {
      return facts.mtu_bytes ? std::to_string(*facts.mtu_bytes) : "";
    });
    if (mtus.size() < 2) continue;
    warnings.push_back(fmt::format("the ports' MTUs differ: {}{}", group_list(mtus, "{} (on {})"),
                                   entry.second.front()->described.inventory.gid_index
                                       ? "; each pair uses the smaller of its two"
                                       : ""));
  }
}

void warn_of_shared_ports(const Fleet& fleet, const PairSet& planned, Texts& warnings) {
  Texts twins;
  for (const Pair pair : planned.list()) {
    const Device& near = fleet.devices[pair.initiator];
    const Device& far = fleet.devices[pair.target];
    const std::string& port = near.described.inventory.physical_port;
    if (pair.initiator == pair.target || near.host != far.host || port.empty() ||
        port != far.described.inventory.physical_port)
      continue;
    if (pair.initiator < pair.target || !planned.contains({pair.target, pair.initiator}))
      twins.push_back(near.name.full() + " and " + far.name.full());
  }
  if (twins.empty()) return;
  warnings.push_back(fmt::format(
      "two functions of one port meet inside the card, so their pair tests no cable and no switch: "
      "{}",
      short_list(twins, 2)));
}

void warn_of_missing_counters(Tested devices, Texts& warnings) {
  std::map<std::string, Texts> by_driver;
  for (const Device* device : devices) {
    if (!device->described.counts_retries)
      by_driver[device->described.inventory.driver].push_back(device->name.full());
  }
  if (by_driver.empty()) return;
  warnings.push_back(
      fmt::format("no counter of packets that were sent again is known for {}, so the rule that "
                  "finds a link that loses packets is off there",
                  group_list(by_driver, "{} (on {})")));
}

// Each worker that sends polls without a pause. A software device is slow anyway.
void warn_of_few_cpus(const Fleet& fleet, Tested devices, Texts& warnings) {
  std::vector<std::size_t> senders(fleet.hosts.size());
  for (const Device* device : devices) {
    std::size_t& count = senders[device->host];
    if (count < 2 || !device->described.inventory.software) ++count;
  }
  Texts hosts;
  for (std::size_t index = 0; index < senders.size(); ++index) {
    const HostInventory& host = fleet.hosts[index].survey.host;
    if (host.cpus && *host.cpus < senders[index])
      hosts.push_back(
          fmt::format("{} has {} for {}", fleet.hosts[index].name, *host.cpus, senders[index]));
  }
  if (hosts.empty()) return;
  warnings.push_back(fmt::format(
      "fewer CPUs than devices ({}), so speeds may be lower than the devices allow; give the job "
      "more, as with srun --cpus-per-task",
      short_list(hosts)));
}

}  // namespace

std::vector<std::string> warnings_about(const Fleet& fleet, const PairPlan& pairs,
                                        const FleetOptions& options, const PlanOptions& plan) {
  std::vector<const Device*> devices;
  for (const Device& device : fleet.devices) {
    if (device.usable()) devices.push_back(&device);
  }
  Texts warnings;
  warn_of_left_out(fleet, warnings);
  warn_of_mpi(fleet, devices, warnings);
  for (const Host& host : fleet.hosts) {
    for (const std::string& why : host.survey.unread_versions)
      warnings.push_back(fmt::format("{}: {}", host.name, why));
  }
  if (!pairs.lines_left_out.empty()) {
    warnings.push_back(fmt::format("left out {} of {}, whose devices this job does not have",
                                   lines_phrase(pairs.lines_left_out), plan.pairs.modes.file));
  }
  const bool cards = options.devices_are_cards();
  if (pairs.not_applicable > 0 && cards) {
    warnings.push_back(
        fmt::format("{} not applicable: a card copies only to those of its own host to which it "
                    "has peer access",
                    count_pairs(pairs.not_applicable, true)));
  } else if (pairs.not_applicable > 0) {
    warnings.push_back(fmt::format(
        "{} not applicable: their ends are on different fabrics: {}",
        count_pairs(pairs.not_applicable, true),
        group_list(names_by(devices, std::mem_fn(&DeviceInventory::fabric)), "{} ({})")));
  }
  const std::vector<Pair> planned = pairs.planned.list();
  if (!planned.empty() &&
      std::ranges::all_of(planned, [](Pair pair) { return pair.initiator == pair.target; }))
    warnings.emplace_back(cards ? "loopback only: no link between two cards is tested"
                                : "loopback only: cable and switch untested");
  if (options.labels_only() || backend_named(options.survey.backend).synthetic) return warnings;
  warn_of_split_models(devices, warnings);
  warn_of_bridges(fleet, devices, warnings);
  warn_of_addresses(devices, warnings);
  if (!plan.names_pkey) warn_of_partitions(devices, warnings);
  warn_of_mtus(devices, warnings);
  warn_of_shared_ports(fleet, pairs.planned, warnings);
  if (std::ranges::any_of(plan.cases, is_measured)) {
    if (!cards) warn_of_missing_counters(devices, warnings);
    warn_of_few_cpus(fleet, devices, warnings);
  }
  return warnings;
}

}  // namespace pairqual
