#include "harness/setup/preparation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/input/topology_file.hpp"

namespace pairqual {
namespace {

// Ports can meet only on one link layer, and on InfiniBand or sim only within one subnet.
std::string fabric_of(const Device& device) {
  const DeviceInventory& facts = device.described.inventory;
  if (!device.usable() || device.label) return {};
  const bool routed = facts.link_layer == "Ethernet" || facts.link_layer == "iWARP";
  return routed ? facts.link_layer : facts.link_layer + " " + facts.subnet;
}

DeviceProblem to_leave_out(const std::string& reason, const Device& device, const Fleet& fleet) {
  const std::string name = fleet.hosts.size() == 1 ? device.name.on_host() : device.name.full();
  return {.reason = reason + "leave it out with --devices",
          .command = command_line({"--devices", "^" + name})};
}

DeviceProblem problem_of(const Device& device, const Fleet& fleet) {
  if (!device.described.error) {
    const std::string state = "the port is " + device.described.inventory.port_state;
    // One that is cabled to a switch is meant to be up, and a dead switch shows in no other way.
    if (device.by_name || !device.described.inventory.leaf_switch.empty())
      return {Outcome::fail, state, "", FaultKind::connect, ReasonCode::port_down};
    return to_leave_out(state + "; ", device, fleet);
  }
  const Error& error = *device.described.error;
  if (error.blame == Error::Blame::environment)
    return {.outcome = Outcome::error,
            .reason = error.message,
            .remedy = error.remedy,
            .command = error.command};
  if (error.blame == Error::Blame::unsupported)
    return to_leave_out(error.message + "; ", device, fleet);
  return {Outcome::fail, error.message, "",
          device.described.lost.value_or(FaultKind::device_error)};
}

PairPlan plan_for(const Fleet& fleet, const PlanOptions& options) {
  if (fleet.devices.empty()) return {};
  PairRequest request = options.pairs;
  request.seed = options.seed;
  for (const Device& device : fleet.devices)
    request.rails.push_back(device.described.inventory.rail);
  return plan_pairs(request, fleet.chosen_names(), transformed(fleet.devices, fabric_of),
                    fleet.all_ports());
}

void note_problems(Preparation& prepared, const PlanOptions& plan) {
  const bool lacks_rail = plan.pairs.modes.rail && prepared.fleet.hosts.size() > 1;
  const std::string remedy = lacks_rail     ? "give it a rail with --topology"
                             : plan.command ? "add a device that it may meet"
                                            : "add --pairs all,loopback";
  const Fleet& fleet = prepared.fleet;
  for (DeviceIndex index = 0; index < fleet.devices.size(); ++index) {
    const Device& device = fleet.devices[index];
    if (!device.usable()) {
      prepared.set_aside.emplace_back(device.name.full(), problem_of(device, fleet));
    } else if (std::ranges::binary_search(prepared.pairs.without_peer, index)) {
      prepared.set_aside.emplace_back(
          device.name.full(),
          to_leave_out("it has no peer in this plan; " + remedy + " or ", device, fleet));
    }
  }
  for (const Host& host : fleet.hosts) {
    if (!host.survey.ports.ports.empty() || host.left_out || plan.command) continue;
    prepared.set_aside.emplace_back(
        host.name + "/*", DeviceProblem{.reason = "no RDMA device: " + host.survey.ports.why_none});
  }
}

void note_warnings(Preparation& prepared) {
  const Fleet& fleet = prepared.fleet;
  std::vector<std::string> shared;
  for (const Device& device : fleet.devices) {
    if (device.usable() &&
        contains(fleet.hosts[device.host].devices_shared_with_mpi, device.name.device)) {
      shared.push_back(device.name.full());
    }
  }
  if (!shared.empty()) {
    prepared.warnings.push_back(
        fmt::format("MPI's TCP traffic may share {} under test ({}), so a fault there can stop the "
                    "run; name a management interface in the MCA parameter btl_tcp_if_include",
                    count_of(shared.size(), "device"), short_list(shared)));
  }
  for (const Host& host : fleet.hosts) {
    for (const std::string& why : host.survey.unread_versions)
      prepared.warnings.push_back(fmt::format("{}: {}", host.name, why));
  }
  if (prepared.pairs.not_applicable > 0) {
    prepared.warnings.push_back(
        fmt::format("{} not applicable: their ends are on different link layers or subnets",
                    count_pairs(prepared.pairs.not_applicable, true)));
  }
  const std::vector<Pair> planned = prepared.pairs.planned.list();
  if (!planned.empty() &&
      std::ranges::all_of(planned, [](Pair pair) { return pair.initiator == pair.target; })) {
    prepared.warnings.emplace_back("loopback only: cable and switch untested");
  }
}

}  // namespace

Preparation prepare_run(Cluster& cluster, const FleetOptions& options, const PlanOptions& plan,
                        const RunRecord* earlier,
                        const std::function<void(const std::string&)>& say) {
  const bool reads_topology = earlier == nullptr && !options.topology.empty();
  TableNotes unread;
  const std::vector<TopologyRow> topology =
      reads_topology ? read_topology(options.topology, &unread) : std::vector<TopologyRow>{};
  Preparation prepared{.fleet = find_hosts(cluster, options.survey, options.supervision)};
  Fleet& fleet = prepared.fleet;
  earlier == nullptr ? choose_devices(fleet, options, plan.pairs)
                     : take_over_devices(fleet, options, plan.pairs, earlier->plan.devices);
  if (!plan.dry_run &&
      (options.labels_only() || backend_named(options.survey.backend).needs_locks)) {
    const Seconds left =
        plan.time_limit ? *plan.time_limit - cluster.elapsed() : options.lock_timeout;
    lock_devices(cluster, fleet, std::min(options.lock_timeout, left), say);
  }
  if (options.labels_only()) {
    deal_devices(fleet);
    for (Device& device : fleet.devices) device.label = true;
  } else {
    describe_devices(cluster, fleet, options.survey.backend, options.gids);
  }
  const auto warn = [&](std::vector<std::string> warnings) {
    std::ranges::move(warnings, std::back_inserter(prepared.warnings));
  };
  warn(unread);
  if (earlier == nullptr) warn(listed_hosts_not_in(fleet, options.devices));
  if (reads_topology) warn(apply_topology(fleet, topology, options.topology));
  if (earlier != nullptr) take_over_topology(fleet, earlier->inventories);
  warn(check_expected_devices(fleet, options, topology));
  for (const MissingDevices& absent : fleet.missing_devices)
    say(diagnosis::missing_devices_text(absent));
  prepared.pairs = plan_for(fleet, plan);
  if (earlier != nullptr) prepared.pairs.planned = earlier->plan.pairs;
  prepared.load =
      earlier != nullptr ? earlier->plan.load : plan_load(fleet, plan, prepared.pairs.planned);
  // A two-card program may well refuse one card twice, so only the user can ask it for loopback.
  for (DeviceIndex device = 0; options.labels_only() && device < fleet.devices.size(); ++device) {
    if (!prepared.pairs.planned.contains({device, device}))
      prepared.pairs.allowed.erase({device, device});
  }
  note_problems(prepared, plan);
  note_warnings(prepared);
  return prepared;
}

}  // namespace pairqual
