#include "harness/runners/port_sharing.hpp"

#include <algorithm>

#include "cases/catalogue.hpp"
#include "harness/backends/backends.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual {
namespace {

// A stalled attempt sends its requests again and again. With so little, that delays nobody.
constexpr std::uint64_t max_shared_bytes = 2_MiB;

}  // namespace

std::vector<bool> cases_that_can_share(const Fleet& fleet, const PlanOptions& plan,
                                       const SupervisionSettings& supervision) {
  const bool allowed =
      plan.isolation == Isolation::none && !plan.stop_on_fault && supervision.collector.empty() &&
      supervision.before.empty() && supervision.after.empty() &&
      std::ranges::all_of(fleet.devices, [](const Device& device) {
        return !device.usable() || backend_named(device.port.backend).stalls_cheaply;
      });
  std::vector<bool> can;
  for (const Case& workload : plan.cases) {
    can.push_back(allowed && workload.load == Load::none && !is_measured(workload) &&
                  !is_streamed(workload) && !workload.reports_queues && !workload.counts_leaks &&
                  !mixes_backends(workload) && plan.plain_name(can.size()) != soak_case_name &&
                  gpu_memory_of(plan.variant_of(can.size())).empty() &&
                  std::max(memory_needed(workload), payload_bytes(workload)) <= max_shared_bytes);
  }
  return can;
}

PortUsers::Visit PortUsers::enter(Pair pair) {
  Visit visit{pair};
  for (const End end : both_ends) visit.met_others[end] = ports_[pair[end]].present > 0;
  for (const End end : both_ends) {
    ++ports_[pair[end]].arrivals;
    ++ports_[pair[end]].present;
  }
  for (const End end : both_ends) visit.arrivals[end] = ports_[pair[end]].arrivals;
  return visit;
}

void PortUsers::leave(const Visit& visit) {
  for (const End end : both_ends) --ports_[visit.pair[end]].present;
}

PerEnd<bool> PortUsers::was_shared(const Visit& visit) const {
  PerEnd<bool> shared = visit.met_others;
  for (const End end : both_ends)
    shared[end] = shared[end] || ports_[visit.pair[end]].arrivals != visit.arrivals[end];
  return shared;
}

void note_shared_ports(PerEnd<bool> shared, Evidence& evidence) {
  for (const End end : both_ends) {
    if (!shared[end]) continue;
    evidence.ends[end].unavailable["own_counters"] =
        "other attempts of this run used the port at the same time, and its counters include them";
  }
}

}  // namespace pairqual
