#include "harness/runners/case_assignments.hpp"

#include <fmt/compile.h>

#include "base/random.hpp"
#include "harness/backends/backends.hpp"
#include "harness/runners/device_timeouts.hpp"

namespace pairqual {

CaseAssignments::CaseAssignments(const RunnerContext& context, const CaseOptions& options,
                                 InjectionPlan injections, std::span<const Interned> device_names)
    : fleet_{context.fleet},
      plan_{context.plan},
      options_{options},
      injections_{std::move(injections)},
      device_names_{device_names},
      stalled_before_{fleet_.devices.size()} {
  for (const Device& device : fleet_.devices)
    providers_.push_back(&provider_known_as(device.described.inventory.driver));
}

std::string CaseAssignments::obstacle_to(const Task& task) const {
  for (const End end : both_ends) {
    if (const auto beside = beside_at(task, end); !beside.ok()) return beside.error().message;
  }
  return "";
}

Result<std::optional<PortSpec>> CaseAssignments::beside_at(const Task& task, End end) const {
  if (!mixes_backends(plan_.cases[task.case_index])) return {};
  const Device& device = fleet_.devices[task.pair[end]];
  const Result<PortSpec> port =
      port_beside(device.port, device.described.inventory.netdev,
                  device.host == fleet_.devices[task.pair[other(end)]].host);
  if (!port.ok()) return port.error();
  return std::optional{*port};
}

// Seeds depend on what is run and not on when, so the same --seed replays any one pair by itself.
std::uint64_t CaseAssignments::seed_of_case(const Task& task) const {
  return derive_seed(
      plan_.seed, fmt::format(FMT_COMPILE("{} {} {} {}"), device_names_[task.pair.initiator].str(),
                              device_names_[task.pair.target].str(),
                              plan_.cases[task.case_index].name, task.repetition));
}

std::optional<Case> CaseAssignments::generate_for(const Task& task) const {
  if (plan_.plain_name(task.case_index) == soak_case_name) return soak(seed_of_case(task));
  return spread_over_bonds(task);
}

// A hash puts each queue pair on one member, and the fullest member sets the speed. With so many
// for each, six tries on a bond of two or four are nearly never all under 70% of its rate.
std::optional<Case> CaseAssignments::spread_over_bonds(const Task& task) const {
  constexpr std::size_t queues_for_each_member = 32;
  const Case& workload = plan_.cases[task.case_index];
  const auto members_at = [&](End end) {
    return fleet_.devices[task.pair[end]].described.inventory.bond_members.size();
  };
  const std::size_t members = std::max(members_at(End::initiator), members_at(End::target));
  if (members < 2 || !options_.spreads_over_bonds || workload.origin != Origin::catalogue ||
      !takes_bandwidth_shape(workload.name) || gives_a_shape(plan_.variant_of(task.case_index)))
    return std::nullopt;
  return spread_over(workload, static_cast<std::uint32_t>(queues_for_each_member * members));
}

PerEnd<Assignment> CaseAssignments::make(const Task& task, const Case& workload,
                                         const Attempt& attempt) {
  std::uint64_t seed = seed_of_case(task);
  if (task.purpose != Purpose::planned)
    seed = derive_seed(seed, std::to_string(++follow_ups_[task.pair]));
  // The next load round waits for every pair of this one.
  const bool waits_for_error = !task.load_round && !stalled_before_.contains(task.pair);
  const bool fresh = (task.purpose == Purpose::retest && !task.load_round) ||
                     plan_.isolation == Isolation::each_case ||
                     (plan_.isolation == Isolation::pair && task.first_of_pair);
  const LinkSettings& link = options_.link_of(attempt.case_name);
  const DeviceTimeouts timeouts =
      timeouts_for({providers_[task.pair.initiator], providers_[task.pair.target]}, link, options_);
  PerEnd<std::vector<Injection>> injections = injections_.draw(task.pair, seed);
  const auto at = [&](End end) {
    return Assignment{.end = end,
                      .peer = fleet_.route(task.pair[other(end)], task.workers[other(end)]),
                      .seed = seed,
                      .workload = workload,
                      .link = link,
                      .stall_timeout = timeouts.stall,
                      .error_wait = waits_for_error ? timeouts.error_wait : Seconds{},
                      .injections = std::move(injections[end]),
                      .fresh_worker = fresh,
                      .follows_load_phases = task.load_round && end == End::initiator,
                      .beside = *beside_at(task, end),
                      .gpu = attempt.extras->gpus ? (*attempt.extras->gpus)[end].pci_address : ""};
  };
  return {at(End::initiator), at(End::target)};
}

}  // namespace pairqual
