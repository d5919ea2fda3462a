#include "harness/setup/preparation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/name_positions.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/missing_devices.hpp"

#include "reports/input/topology_file.hpp"

namespace pairqual {
namespace {

DeviceProblem to_leave_out(const std::string& reason, const Device& device, const Fleet& fleet) {
  const std::string name = fleet.hosts.size() == 1 ? device.name.on_host() : device.name.full();
  return {.reason = reason + "leave it out with --devices",
          .command = command_line({"--devices", "^" + name})};
}

DeviceProblem problem_of(const Device& device, const Fleet& fleet, bool expects_up) {
  if (!device.described.error) {
    const std::string state = "the port is " + device.described.inventory.port_state;
    // One that is cabled to a switch is meant to be up, and a dead switch shows in no other way.
    if (expects_up || device.by_name || !device.described.inventory.leaf_switch.empty())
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

// Of the cards of one host. Both ends need access, since the target of a case may copy too.
std::vector<Pair> pairs_without_access(const Fleet& fleet) {
  std::vector<Pair> pairs;
  for (DeviceIndex one = 0; one < fleet.devices.size(); ++one) {
    const Device& card = fleet.devices[one];
    for (DeviceIndex two = 0; card.described.reaches && two < fleet.devices.size(); ++two) {
      const Device& peer = fleet.devices[two];
      if (two != one && peer.host == card.host && peer.usable() &&
          !contains(*card.described.reaches, peer.name.on_host()))
        pairs.insert(pairs.end(), {{one, two}, {two, one}});
    }
  }
  sort_unique(pairs);
  return pairs;
}

bool lacks_loopback(const Device& device, const Fleet& fleet) {
  return device.host < fleet.hosts.size() &&
         contains(fleet.hosts[device.host].survey.ports.no_loopback, device.name.on_host());
}

// The flags may name `absent` devices too.
PairPlan plan_for(const Fleet& fleet, const PlanOptions& options,
                  std::span<const DeviceName> absent) {
  if (fleet.devices.empty()) return {};
  PairRequest request = options.pairs;
  request.seed = options.seed;
  request.file_may_name_others = fleet.hosts.front().grant.has_value();
  for (const Device& device : fleet.devices)
    request.rails.push_back(device.described.inventory.rail);
  request.without_access = pairs_without_access(fleet);
  // The kernel would keep their traffic inside the host. The user can still ask for such a pair.
  const auto stays_inside = [&](const Device& device) { return lacks_loopback(device, fleet); };
  const auto is_elsewhere = [&](const Device& device) {
    return device.host != fleet.devices.front().host;
  };
  if (std::ranges::any_of(fleet.devices, stays_inside) &&
      std::ranges::any_of(fleet.devices, is_elsewhere) && !request.modes.intra_host &&
      request.modes.file.empty())
    request.modes.inter_host = true;
  std::vector<DeviceName> ports = fleet.all_ports();
  ports.insert(ports.end(), absent.begin(), absent.end());
  return plan_pairs(request, fleet.chosen_names(), transformed(fleet.devices, fabric_or_link_layer),
                    ports);
}

std::optional<std::string> why_no_device(const Host& host, const FleetOptions& options) {
  const PortList& list = host.survey.ports;
  if (list.ports.empty()) return fmt::format("no {}: {}", options.device_noun(), list.why_none);
  if (host.selected.empty() && options.filters_ports())
    return "none of its ports fits --link-layer, --rate, --subnet or --interface; leave the host "
           "out with --devices";
  const auto carries_data = [&](const std::string& port) {
    return !list.not_for_data.contains(port);
  };
  if (std::ranges::none_of(list.ports, carries_data)) return "no RDMA device that carries data";
  return std::nullopt;
}

// A test against itself would pass, and hide that the card has left its like.
std::optional<std::string> why_apart_from_its_like(const Device& device, const Fleet& fleet) {
  const DeviceInventory& own = device.described.inventory;
  if (device.described.reaches) return std::nullopt;  // it has no cable
  std::optional<std::string> why;
  for (const Device& other : fleet.devices) {
    const DeviceInventory& facts = other.described.inventory;
    if (&other == &device || !other.usable()) continue;
    if (may_meet(own.fabric, facts.fabric)) return std::nullopt;
    if (why || model_of(facts) != model_of(own)) continue;
    why = fmt::format(
        "it is alone on its fabric ({}), but {}, of the same model, is on {}; check its cable and "
        "its network's settings, or ",
        own.fabric, other.name.full(), facts.fabric);
  }
  return why;
}

void note_problems(Preparation& prepared, const PlanOptions& plan, const FleetOptions& options) {
  const bool lacks_rail = plan.pairs.modes.rail && prepared.fleet.hosts.size() > 1;
  const std::string remedy = lacks_rail     ? "give it a rail with --topology"
                             : plan.command ? "add a device that it may meet"
                                            : "add --pairs all,loopback";
  const Fleet& fleet = prepared.fleet;
  for (DeviceIndex index = 0; index < fleet.devices.size(); ++index) {
    const Device& device = fleet.devices[index];
    if (!device.usable()) {
      prepared.set_aside.emplace_back(device.name.full(),
                                      problem_of(device, fleet, options.expects_up));
    } else if (std::ranges::binary_search(prepared.pairs.without_peer, index)) {
      const std::string how = lacks_loopback(device, fleet) ? "add another host" : remedy;
      const std::string why = why_apart_from_its_like(device, fleet)
                                  .value_or("it has no peer in this plan; " + how + " or ");
      prepared.set_aside.emplace_back(device.name.full(), to_leave_out(why, device, fleet));
    }
  }
  for (const Host& host : fleet.hosts) {
    if (host.left_out || fleet.free_labels) continue;
    if (const auto why = why_no_device(host, options))
      prepared.set_aside.emplace_back(host.name + "/*", DeviceProblem{.reason = *why});
  }
}

// After the ports are chosen, so that one with no card is not taken for a spare one. Gives the
// warnings.
std::vector<std::string> settle_gpus(Fleet& fleet) {
  std::vector<std::string> far;
  for (Device& device : fleet.devices) {
    DeviceReply& described = device.described;
    if (described.gpu_problem && device.usable()) {
      described.error = described.gpu_problem;
      described.error->blame = Error::Blame::environment;
    }
    for (const auto& entry : described.inventory.gpus) {
      if (entry.second.via == GpuVia::two_processors) add_once(far, device.name.full());
    }
  }
  if (far.empty()) return {};
  return {
      fmt::format("--memory: the GPU of {} is on another processor. That way is slow, and on some "
                  "hosts it does not work",
                  short_list(far))};
}

// A resumed job may have been given other cards.
std::vector<std::string> warn_of_other_gpus(const Fleet& fleet,
                                            std::span<const Inventory> earlier) {
  if (earlier.empty()) return {};
  const NamePositions index_of{transformed(fleet.chosen_names(), &DeviceName::full)};
  std::vector<std::string> moved;
  for (const HostInventory& host : earlier.front().hosts) {
    for (const DeviceInventory& then : host.devices) {
      const auto now = index_of.find(then.name);
      if (!now) continue;
      for (const auto& [choice, gpu] : fleet.devices[*now].described.inventory.gpus) {
        if (then.gpus.contains(choice) && then.gpus.at(choice).pci_address != gpu.pci_address)
          add_once(moved, then.name);
      }
    }
  }
  if (moved.empty()) return {};
  return {fmt::format(
      "--memory: the GPU of {} is another one than when this run began. New results say nothing "
      "about the first GPU",
      short_list(moved))};
}

// The plan stays, so what it left out is still untested, and still counts for --expect-devices.
void take_over_left_out(Fleet& fleet, std::span<const Inventory> earlier) {
  if (earlier.empty()) return;
  for (const HostInventory& then : earlier.front().hosts) {
    const auto host = std::ranges::find(fleet.hosts, then.name, &Host::name);
    if (host == fleet.hosts.end()) continue;
    host->survey.host.left_out = then.left_out;
    for (const LeftOutPort& port : then.left_out) {
      const std::string name = DeviceName::parse(port.name).on_host();
      if (contains(host->survey.ports.ports, name)) add_once(host->selected, name);
    }
  }
}

// Which of the described devices a new run has, and which it misses. Gives the warnings.
std::vector<std::string> settle_devices(Cluster& cluster, Fleet& fleet, const FleetOptions& options,
                                        const PlanOptions& plan,
                                        std::vector<TopologyRow> topology) {
  std::vector<std::string> warnings = listed_hosts_not_in(fleet, options.devices);
  const auto warn = [&](std::vector<std::string> more) {
    std::ranges::move(more, std::back_inserter(warnings));
  };
  filter_ports(cluster, fleet, options);
  if (!options.topology.empty()) warn(apply_topology(fleet, topology, options.topology));
  warn(check_expected_devices(fleet, options, topology));
  if (options.expects_up) leave_out_spare_ports(cluster, fleet);
  const PairRequest& pairs = plan.pairs;
  if (!pairs.modes.loopback && pairs.modes.file.empty() && pairs.from.empty() && pairs.to.empty() &&
      pairs.groups.empty())
    leave_out_lone_ports(cluster, fleet);
  return warnings;
}

Preparation prepare(Cluster& cluster, const FleetOptions& options, const PlanOptions& plan,
                    const RunRecord* earlier, const KnownDevices* known,
                    const std::function<void(const std::string&)>& say) {
  const bool reads_topology = earlier == nullptr && !options.topology.empty();
  TableNotes unread;
  const std::vector<TopologyRow> topology =
      reads_topology ? read_topology(options.topology, &unread) : std::vector<TopologyRow>{};
  SurveyRequest survey = options.survey;
  survey.states_of_labelled_ports = may_name_verbs_devices(options, plan.pairs);
  Preparation prepared{.fleet = find_hosts(cluster, survey, options.supervision)};
  Fleet& fleet = prepared.fleet;
  decide_on_labels(fleet, options, plan.pairs);
  std::vector<DeviceName> absent;
  if (earlier != nullptr) {
    take_over_devices(fleet, options, plan.pairs, earlier->plan.devices);
  } else if (known != nullptr) {
    absent = choose_with_known(fleet, options, plan.pairs, *known);
  } else {
    choose_devices(fleet, options, plan.pairs);
  }
  if (!plan.dry_run && known == nullptr && options.needs_locks()) {
    const Seconds left =
        plan.time_limit ? *plan.time_limit - cluster.elapsed() : options.lock_timeout;
    lock_devices(cluster, fleet, std::min(options.lock_timeout, left), say);
  }
  if (options.labels_only()) {
    describe_labels(fleet, options);
  } else {
    describe_devices(cluster, fleet, options);
  }
  const auto warn = [&](std::vector<std::string> warnings) {
    std::ranges::move(warnings, std::back_inserter(prepared.warnings));
  };
  warn(unread);
  if (earlier == nullptr) {
    warn(settle_devices(cluster, fleet, options, plan, topology));
  } else {
    take_over_topology(fleet, earlier->inventories);
    take_over_left_out(fleet, earlier->inventories);
    warn(check_expected_devices(fleet, options, {}));
    warn(warn_of_other_gpus(fleet, earlier->inventories));
  }
  warn(settle_gpus(fleet));
  for (const MissingDevices& missing : fleet.missing_devices)
    say(diagnosis::missing_devices_text(missing));
  prepared.pairs = plan_for(fleet, plan, absent);
  if (earlier != nullptr) prepared.pairs.planned = earlier->plan.pairs;
  prepared.load =
      earlier != nullptr ? earlier->plan.load : plan_load(fleet, plan, prepared.pairs.planned);
  // A two-card program may well refuse one card twice, so only the user can ask it for loopback.
  for (DeviceIndex device = 0; device < fleet.devices.size(); ++device) {
    if ((options.labels_only() || lacks_loopback(fleet.devices[device], fleet)) &&
        !prepared.pairs.planned.contains({device, device}))
      prepared.pairs.allowed.erase({device, device});
  }
  note_problems(prepared, plan, options);
  for (const DeviceName& device : absent) {
    if (const auto problem = why_absent(device, fleet, *known))
      prepared.set_aside.emplace_back(device.full(), *problem);
  }
  warn(warnings_about(fleet, prepared.pairs, options, plan));
  return prepared;
}

}  // namespace

Preparation prepare_run(Cluster& cluster, const FleetOptions& options, const PlanOptions& plan,
                        const RunRecord* earlier,
                        const std::function<void(const std::string&)>& say) {
  return prepare(cluster, options, plan, earlier, nullptr, say);
}

Preparation prepare_round(Cluster& cluster, const FleetOptions& options, const PlanOptions& plan,
                          const KnownDevices& known) {
  return prepare(cluster, options, plan, nullptr, &known, [](const std::string&) {});
}

}  // namespace pairqual
