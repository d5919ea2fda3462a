#include "harness/conductor/preparation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "matrix/selection.hpp"

namespace pairqual {
namespace {

void choose_devices(Fleet& fleet, const RunOptions& options) {
  const std::vector<DeviceName> ports = fleet.all_ports();
  std::vector<Selected> chosen = select_devices(options.devices, ports);
  const PairRequest& pairs = options.pairs;
  std::map<DeviceIndex, bool> named;  // by --pair, --from or --to; true unless by a wildcard
  for (const std::string& list : {pairs.from, pairs.to}) {
    if (list.empty()) continue;
    for (const Selected& selected : select_devices(list, ports))
      named[selected.device] |= selected.by_name;
  }
  for (const auto& [index, by_name] : named) {
    if (!by_name || std::ranges::find(chosen, index, &Selected::device) != chosen.end()) continue;
    throw InputError(
        fmt::format("{} is named for a pair, but --devices leaves it out", ports[index].full()));
  }
  for (const Selected& selected : chosen) {
    const auto in_pair = named.find(selected.device);
    // With both ends given, no other device is even opened.
    if (!pairs.from.empty() && !pairs.to.empty() && in_pair == named.end()) continue;
    fleet.devices.push_back(
        {.name = ports[selected.device],
         .by_name = selected.by_name || (in_pair != named.end() && in_pair->second)});
  }
}

// Ports can meet only on one link layer, and on InfiniBand or sim only within one subnet.
std::string fabric_of(const Device& device) {
  const DeviceInventory& facts = device.described.inventory;
  if (!device.usable()) return {};
  const bool routed = facts.link_layer == "Ethernet" || facts.link_layer == "iWARP";
  return routed ? facts.link_layer : facts.link_layer + " " + facts.subnet;
}

std::string how_to_exclude(const Device& device, const Fleet& fleet) {
  const std::string name = fleet.hosts.size() == 1 ? device.name.on_host() : device.name.full();
  return "leave it out with --devices " + shell_word("^" + name);
}

DeviceTrouble trouble_of(const Device& device, const Fleet& fleet) {
  if (!device.described.error) {
    const std::string state = "the port is " + device.described.inventory.port_state;
    if (device.by_name) return {Outcome::fail, state, "", FaultKind::connect};
    return {.reason = state + "; " + how_to_exclude(device, fleet)};
  }
  const Error& error = *device.described.error;
  if (error.blame == Error::Blame::environment)
    return {Outcome::error, error.message, error.remedy};
  if (error.blame == Error::Blame::unsupported)
    return {.reason = error.message + "; " + how_to_exclude(device, fleet)};
  return {Outcome::fail, error.message, "",
          device.described.lost.value_or(FaultKind::device_error)};
}

PairPlan plan_for(const Fleet& fleet, const RunOptions& options) {
  std::vector<std::string> fabrics;
  for (const Device& device : fleet.devices) fabrics.push_back(fabric_of(device));
  PairRequest request = options.pairs;
  request.seed = options.seed;
  return plan_pairs(request, fleet.chosen_names(), fabrics, fleet.all_ports());
}

void note_troubles(Preparation& prepared, const RunOptions& options) {
  const Fleet& fleet = prepared.fleet;
  for (DeviceIndex index = 0; index < fleet.devices.size(); ++index) {
    const Device& device = fleet.devices[index];
    if (!device.usable()) {
      prepared.set_aside.emplace_back(device.name.full(), trouble_of(device, fleet));
    } else if (std::ranges::binary_search(prepared.pairs.without_peer, index)) {
      prepared.set_aside.emplace_back(
          device.name.full(),
          DeviceTrouble{.reason = "it has no peer in this plan; add --pairs all,loopback, or " +
                                  how_to_exclude(device, fleet)});
    }
  }
  for (const Host& host : fleet.hosts) {
    if (!host.survey.ports.ports.empty()) continue;
    // A login node may be in the job only to conduct it; the device list then says so.
    const bool left_out =
        options.devices.find('/') != std::string::npos && !options.devices.starts_with('^');
    if (left_out) continue;
    prepared.set_aside.emplace_back(
        host.name + "/*", DeviceTrouble{.reason = "no RDMA device: " + host.survey.ports.why_none});
  }
}

void note_warnings(Preparation& prepared) {
  const Fleet& fleet = prepared.fleet;
  std::vector<std::string> shared;
  for (const Device& device : fleet.devices) {
    if (device.usable() && std::ranges::count(fleet.hosts[device.host].devices_shared_with_mpi,
                                              device.name.device) > 0) {
      shared.push_back(device.name.full());
    }
  }
  if (!shared.empty()) {
    const std::size_t count = shared.size();
    shared.resize(std::min<std::size_t>(count, 4));
    prepared.warnings.push_back(fmt::format(
        "MPI's TCP traffic may share {} under test ({}{}), so a fault there can stop the run; name "
        "a management "
        "interface with mpirun --mca btl_tcp_if_include",
        count_of(count, "device"), join(shared, ", "), count > shared.size() ? ", ..." : ""));
  }
  if (prepared.pairs.not_applicable > 0) {
    prepared.warnings.push_back(
        fmt::format("{} not applicable: their ends are on different link layers or subnets",
                    count_of(prepared.pairs.not_applicable, "directed pair")));
  }
  const std::vector<Pair> planned = prepared.pairs.planned.list();
  if (!planned.empty() &&
      std::ranges::all_of(planned, [](Pair pair) { return pair.initiator == pair.target; })) {
    prepared.warnings.emplace_back("loopback only: cable and switch untested");
  }
}

}  // namespace

Preparation prepare_run(Cluster& cluster, const RunOptions& options, const Plan* earlier) {
  Preparation prepared{.fleet = find_hosts(cluster, options.survey, options.supervision)};
  Fleet& fleet = prepared.fleet;
  if (fleet.all_ports().empty()) {
    const Host& first = fleet.hosts.front();
    throw EnvironmentError(fmt::format("no RDMA device on {}{}: {}", first.name,
                                       fleet.hosts.size() > 1 ? " or any other host" : "",
                                       first.survey.ports.why_none));
  }
  if (earlier == nullptr) {
    choose_devices(fleet, options);
  } else {
    for (const std::string& name : earlier->devices)
      fleet.devices.push_back({.name = DeviceName::parse(name)});
  }
  describe_devices(cluster, fleet, options.survey.backend, options.gids);
  prepared.pairs = plan_for(fleet, options);
  if (earlier != nullptr) prepared.pairs.planned = earlier->pairs;
  note_troubles(prepared, options);
  note_warnings(prepared);
  return prepared;
}

}  // namespace pairqual
