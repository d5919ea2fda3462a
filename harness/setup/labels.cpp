// The labels of `exec`, where they name verbs devices or network interfaces.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

// A lone * is not among them: it chooses among the labels that other flags name.
std::vector<std::string> choosing_wildcards(const FleetOptions& options, const PairRequest& pairs) {
  std::vector<std::string> wildcards;
  const std::vector lists =
      options.devices.empty() ? std::vector{pairs.from, pairs.to} : std::vector{options.devices};
  for (const std::string& list : lists) {
    for (const ListTerm& term : terms_of(list)) {
      const std::string device = DeviceName::parse(term.text).device;
      if (!term.excludes && device != "*" && has_wildcard(device)) wildcards.push_back(device);
    }
  }
  return wildcards;
}

}  // namespace

bool may_name_verbs_devices(const FleetOptions& options, const PairRequest& pairs) {
  return options.labels_only() && (options.verbs_labels || options.device_map ||
                                   !choosing_wildcards(options, pairs).empty());
}

void decide_on_labels(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs) {
  if (!options.labels_only()) return;
  const std::vector<std::string> wildcards = choosing_wildcards(options, pairs);
  const auto is_meant = [&](const std::string& port) {
    return options.verbs_labels || options.device_map ||
           std::ranges::any_of(wildcards, [&](const std::string& wildcard) {
             return name_matches(wildcard, DeviceName::parse(port).device);
           });
  };
  fleet.free_labels = std::ranges::none_of(fleet.hosts, [&](const Host& host) {
    return std::ranges::any_of(host.survey.labelled.verbs.ports, is_meant);
  });
  if (fleet.free_labels) return;
  for (Host& host : fleet.hosts) host.survey.ports = host.survey.labelled.verbs;
}

void describe_labels(Fleet& fleet, const FleetOptions& options) {
  deal_devices(fleet);
  for (Device& device : fleet.devices) {
    device.label = true;
    if (device.described.error) continue;
    LabelledPorts& known = fleet.hosts[device.host].survey.labelled;
    DeviceInventory& facts = device.described.inventory;
    if (const auto port = known.facts.find(device.name.on_host()); port != known.facts.end()) {
      facts.firmware = port->second.firmware;
      facts.board = port->second.board;
      // These two change the plan, which a label that is only spelt like a device must not.
      if (!fleet.free_labels) {
        facts.link_layer = port->second.link_layer;
        facts.port_state = port->second.port_state;
        device.label = facts.port_state == "ACTIVE" || facts.port_state == unknown_fact;
      }
    }
    device.address = known.addresses[device.name.on_host()];
    if (options.needs_addresses && device.usable() && device.address.empty()) {
      device.described.error = environment_error(
          "it has no IP address for {initiator_ip} and {target_ip}",
          "name a verbs device or a network interface that has one, or use {target_host}");
    }
  }
}

}  // namespace pairqual
