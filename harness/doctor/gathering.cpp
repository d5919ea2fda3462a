#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/setup/steps.hpp"

namespace pairqual::doctor {
namespace {

HealthRequest health_request(const HostInventory& host) {
  HealthRequest request;
  const auto add = [](std::vector<std::string>& list, const std::string& fact) {
    if (!fact.empty() && fact != unknown_fact) add_once(list, fact);
  };
  for (const DeviceInventory& device : host.devices) {
    add(request.ports, DeviceName::parse(device.name).on_host());
    if (device.link_layer != "InfiniBand") add(request.ethernet_interfaces, device.netdev);
    add(request.cards, device.pci_address);
    add(request.gpus, device.nearest_gpu);
    add(request.parent_drivers, device.parent_driver);
  }
  return request;
}

// A second survey, so that only chosen ports are read, and so that its failure costs nothing else.
void add_health(Cluster& cluster, const Fleet& fleet, const std::string& root,
                std::vector<HostFacts>& hosts) {
  std::map<Rank, std::size_t> awaited;
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    const Rank rank = fleet.hosts[host].ranks.front();
    cluster.send(rank,
                 SurveyRequest{.root = root, .health_of = health_request(hosts[host].inventory)});
    awaited[rank] = host;
  }
  await<HostSurvey>(cluster, hosts.size(), [&](Rank from, HostSurvey survey) {
    HostFacts& host = hosts[awaited.at(from)];
    host.health = std::move(survey.health);
    host.why_no_health = std::move(survey.ports.why_none);
  });
}

}  // namespace

std::vector<HostFacts> gather_facts(Cluster& cluster, const FleetOptions& options) {
  Fleet fleet = find_hosts(cluster, options.survey, options.supervision);
  if (!fleet.all_ports().empty()) {
    choose_devices(fleet, options, {});
    describe_devices(cluster, fleet, options);
    filter_ports(cluster, fleet, options);
  }
  // As for `run`, a list that names hosts may leave out one that has no device: a login node.
  const bool names_hosts = !fleet.devices.empty() && !options.devices.starts_with('^') &&
                           options.devices.find('/') != std::string::npos;
  std::vector<HostFacts> hosts;
  for (const Host& host : fleet.hosts) {
    hosts.push_back({.inventory = host.survey.host,
                     .of_cards = options.devices_are_cards(),
                     .why_no_device = names_hosts ? "" : host.survey.ports.why_none,
                     .unread_versions = host.survey.unread_versions,
                     .available_memory_bytes = host.survey.available_memory_bytes});
  }
  for (const Device& device : fleet.devices) {
    HostFacts& host = hosts[device.host];
    host.inventory.devices.push_back(device.described.inventory);
    if (device.described.reaches) host.peers[device.name.full()] = *device.described.reaches;
    if (device.port.gid_index) host.gid_named.insert(device.name.full());
    if (device.described.error) host.device_errors[device.name.full()] = *device.described.error;
  }
  add_health(cluster, fleet, options.survey.root, hosts);
  return hosts;
}

}  // namespace pairqual::doctor
