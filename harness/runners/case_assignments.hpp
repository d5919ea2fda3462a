// What the two workers of a task are told: the case, its seed, its settings and its deadlines.
#pragma once

#include "harness/runners/runner.hpp"
#include "matrix/providers/providers.hpp"

namespace pairqual {

class CaseAssignments {
 public:
  // All but `injections` must outlive it. `device_names` are by device.
  CaseAssignments(const RunnerContext& context, const CaseOptions& options,
                  InjectionPlan injections, std::span<const Interned> device_names);

  // Why the task's devices cannot run it. Empty if they can.
  [[nodiscard]] std::string obstacle_to(const Task& task) const;
  // A case for this attempt alone, as the soak's is. Nothing if it runs the plan's.
  [[nodiscard]] std::optional<Case> generate_for(const Task& task) const;
  // Without `serial` and `may_keep_memory`. Each call for a follow-up gives a new seed.
  PerEnd<Assignment> make(const Task& task, const Case& workload, const Attempt& attempt);
  // The pair's later attempts do not wait for the device's own error.
  void note_stall(Pair pair) { stalled_before_.insert(pair); }

 private:
  [[nodiscard]] std::uint64_t seed_of_case(const Task& task) const;
  [[nodiscard]] Result<std::optional<PortSpec>> beside_at(const Task& task, End end) const;
  [[nodiscard]] std::optional<Case> spread_over_bonds(const Task& task) const;

  const Fleet& fleet_;
  const PlanOptions& plan_;
  const CaseOptions& options_;
  InjectionPlan injections_;
  std::span<const Interned> device_names_;
  std::vector<const Provider*> providers_;    // by device
  std::map<Pair, std::uint32_t> follow_ups_;  // so that each gets a seed of its own
  PairSet stalled_before_;
};

}  // namespace pairqual
