// The ports that a run sets apart once it knows what they are.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/setup/compute_cards.hpp"
#include "harness/setup/steps.hpp"

namespace pairqual {
namespace {

using Mask = std::vector<bool>;  // by device

// Cards that are there for one purpose.
using Kind = std::pair<std::string, std::string>;
Kind kind_of(const Device& device) {
  return {model_of(device.described.inventory), device.described.inventory.link_layer};
}

bool was_identified(const Device& device) {
  return device.described.inventory.link_layer != unknown_fact;
}

void drop_devices(Cluster& cluster, Fleet& fleet, const Mask& dropped) {
  if (std::ranges::none_of(dropped, std::identity{})) return;
  std::vector<Device> kept;
  for (DeviceIndex index = 0; index < fleet.devices.size(); ++index) {
    if (dropped[index]) {
      cluster.order(fleet.route(index), DeviceOrder::close);
    } else {
      kept.push_back(fleet.devices[index]);
    }
  }
  await<FromWorker>(cluster, fleet.devices.size() - kept.size(), [](Rank, const FromWorker&) {});
  fleet.devices = std::move(kept);
}

// A port that trained low or is down has no less a claim to be tested, so its like speak for it.
Mask has_another_rate(const Fleet& fleet, double wanted) {
  std::map<std::pair<Kind, std::string>, std::map<double, std::size_t>> rates;  // by fabric too
  for (const Device& device : fleet.devices) {
    const DeviceInventory& facts = device.described.inventory;
    if (device.usable()) ++rates[{kind_of(device), facts.fabric}][facts.rate_gbps.value_or(0)];
  }
  const auto is_usual = [&](const std::map<double, std::size_t>& counts) {
    return counts.contains(wanted) && std::ranges::none_of(counts, [&](const auto& other) {
             return other.second > counts.at(wanted) && other.first > wanted;
           });
  };
  return transformed(fleet.devices, [&](const Device& device) {
    const DeviceInventory& facts = device.described.inventory;
    if (device.usable())
      return facts.rate_gbps != wanted && !is_usual(rates.at({kind_of(device), facts.fabric}));
    bool like_is_up = false;
    for (const auto& [key, counts] : rates) {
      if (key.first != kind_of(device)) continue;
      if (counts.contains(wanted)) return false;
      like_is_up = true;
    }
    return like_is_up;
  });
}

// One that has lost its address stays, if its like are on the network.
Mask is_on_another_network(const Fleet& fleet) {
  std::set<Kind> on_it;
  for (const Device& device : fleet.devices) {
    if (!device.described.inventory.networks.empty()) on_it.insert(kind_of(device));
  }
  return transformed(fleet.devices, [&](const Device& device) {
    return was_identified(device) && device.described.inventory.networks.empty() &&
           (device.described.has_unchosen_network || !on_it.contains(kind_of(device)));
  });
}

void deselect(Cluster& cluster, Fleet& fleet, const Mask& unwanted, std::string_view flag) {
  std::vector<std::string> there;
  for (DeviceIndex index = 0; index < fleet.devices.size(); ++index) {
    const Device& device = fleet.devices[index];
    const DeviceInventory& facts = device.described.inventory;
    if (!unwanted[index]) continue;
    if (device.typed)
      throw InputError(fmt::format("{} is named, but {} leaves it out", device.name.full(), flag));
    std::erase(fleet.hosts[device.host].selected, device.name.on_host());
    if (flag == "--rate" && device.usable())
      add_once(there, fmt::format("{:g}", facts.rate_gbps.value_or(0)));
  }
  drop_devices(cluster, fleet, unwanted);
  if (!fleet.devices.empty() || unwanted.empty()) return;
  throw EnvironmentError(fmt::format(
      "no port fits {}; {}", flag,
      there.empty() ? "the doctor command shows each port's addresses"
                    : "the ports run at " + list_in_words(there, there.size()) + " Gb/s"));
}

void leave_out(Cluster& cluster, Fleet& fleet,
               const std::function<std::string(const Device&)>& reason_for) {
  Mask dropped;
  for (const Device& device : fleet.devices) {
    const bool expected = device.by_name || !device.described.inventory.leaf_switch.empty();
    const std::string reason = expected ? "" : reason_for(device);
    dropped.push_back(!reason.empty());
    if (reason.empty()) continue;
    fleet.hosts[device.host].survey.host.left_out.push_back(
        {device.name.full(), reason,
         device.described.not_for_data.empty() ? device.described.inventory.link_layer : ""});
  }
  drop_devices(cluster, fleet, dropped);
}

// Which port of its card it is.
std::string place_on_card(const Device& device) {
  const std::string& address = device.described.inventory.pci_address;
  return fmt::format("{} {}", address.substr(address.rfind('.') + 1), device.name.port);
}

}  // namespace

void filter_ports(Cluster& cluster, Fleet& fleet, const FleetOptions& options) {
  for (const Device& device : fleet.devices) {
    if (device.described.not_for_data.empty()) continue;
    fleet.hosts[device.host].survey.ports.not_for_data[device.name.on_host()] =
        device.described.not_for_data;
  }
  leave_out(cluster, fleet, [](const Device& device) { return device.described.not_for_data; });
  if (!options.networks.empty()) {
    deselect(cluster, fleet, is_on_another_network(fleet),
             options.networks.subnets.empty() ? "--interface" : "--subnet");
  }
  if (options.rate_gbps)
    deselect(cluster, fleet, has_another_rate(fleet, *options.rate_gbps), "--rate");
}

void leave_out_spare_ports(Cluster& cluster, Fleet& fleet) {
  const ComputeCards compute{fleet};
  std::map<std::string, std::set<std::string>> places_in_use;  // on compute cards, by host
  std::set<std::string> slots_in_use;
  for (const Device& device : fleet.devices) {
    if (!device.usable() && !device.described.was_used) continue;
    if (compute.has(device)) places_in_use[device.name.host].insert(place_on_card(device));
    slots_in_use.insert(slot_of(device));
  }
  slots_in_use.erase("");
  leave_out(cluster, fleet, [&](const Device& device) {
    const DeviceInventory& facts = device.described.inventory;
    const std::set<std::string>& places = places_in_use[device.name.host];
    const bool like_those_in_use =
        slots_in_use.contains(slot_of(device)) ||
        (compute.has(device) && (places.empty() || places.contains(place_on_card(device))));
    return facts.port_state != "DOWN" || device.described.was_used || like_those_in_use
               ? ""
               : "a spare port, which is down and has not been up since the host started";
  });
}

void leave_out_lone_ports(Cluster& cluster, Fleet& fleet) {
  std::map<std::string, std::size_t> members;
  for (const Device& device : fleet.devices) ++members[fabric_or_link_layer(device)];
  const auto is_alone = [&](const Device& device) {
    std::size_t met = 0;
    for (const auto& [fabric, count] : members)
      met += may_meet(fabric, fabric_or_link_layer(device)) ? count : 0;
    return met == 1;
  };
  std::set<std::string> models_with_peers;
  for (const Device& device : fleet.devices) {
    if (!is_alone(device)) models_with_peers.insert(model_of(device.described.inventory));
  }
  if (models_with_peers.empty()) return;
  const ComputeCards compute{fleet};
  leave_out(cluster, fleet, [&](const Device& device) {
    const DeviceInventory& facts = device.described.inventory;
    return device.usable() && is_alone(device) && !compute.has(device) &&
                   !models_with_peers.contains(model_of(facts))
               ? fmt::format("the only port of this job on its fabric ({})", facts.fabric)
               : "";
  });
}

}  // namespace pairqual
