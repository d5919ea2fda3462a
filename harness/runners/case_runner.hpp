// Takes attempts from their assignment to their line in the journal. At a fault it halts the other
// end, and lets neither tear down until the evidence is on disk.
#pragma once

#include <set>

#include "harness/runners/attempt_result.hpp"
#include "harness/runners/injection_plan.hpp"
#include "harness/runners/load_phases.hpp"
#include "harness/runners/memory_budget.hpp"
#include "harness/runners/runner.hpp"

namespace pairqual {

class CaseRunner final : public Runner {
 public:
  CaseRunner(Cluster& cluster, const Fleet& fleet, const PlanOptions& plan,
             const SupervisionSettings& supervision, Journal& journal, const CaseOptions& options,
             InjectionPlan injections);

  // It may have to wait for memory on one of its hosts.
  void start(Task task) override;
  void on_message(RankMessage message) override;
  void attend() override { phases_.attend(); }
  void abandon(std::optional<Rank> rank) override;
  void close_devices(const std::vector<bool>& usable) override;
  [[nodiscard]] bool busy() const override {
    return !running_.empty() || !queued_.empty() || !closing_.empty();
  }
  [[nodiscard]] std::vector<Pair> pairs_under_way() const override;

 private:
  struct Running {
    Task task;
    std::optional<Case> generated;  // the soak's is new in every attempt
    Attempt attempt;
    Seconds started{};
    EndReports reports;
    std::optional<bool> keeps_evidence;
    Signal last_signal = Signal::halt;
    bool halted = false;
    // Set once one end's rank is lost: whether its fault was certain by then.
    std::optional<bool> counts_as_orphan;
  };
  using RunningAttempt = std::map<std::uint64_t, Running>::iterator;

  [[nodiscard]] const Case& workload_of(const Running& running) const;
  [[nodiscard]] bool has_direction(Pair pair, const Case& workload) const override;
  Attempt begin_case(const Task& task, const Case& workload);
  void start_queued();
  [[nodiscard]] Route route_of(const Task& task, End end) const {
    return fleet_.route(task.pair, end, task.target_worker);
  }
  void provide_target_worker(const Task& task);
  void assign(const Task& task);
  void advance(RunningAttempt entry);
  void release_survivor(RunningAttempt entry);
  void signal(RunningAttempt entry, Signal signal);
  Attempt judge_and_save(Running& running);
  void finish(RunningAttempt entry, bool with_attempt);

  const CaseOptions& options_;
  InjectionPlan injections_;
  MemoryBudget memory_;
  std::deque<Task> queued_;
  std::map<std::uint64_t, Running> running_;  // by serial
  std::set<std::uint32_t> closing_;           // workers
  std::uint64_t last_serial_ = 0;
  std::map<Pair, std::uint32_t> follow_ups_;  // so that each gets a seed of its own
  PairSet stalled_before_;
  LoadPhases phases_{cluster_};
  std::map<std::uint32_t, Rank> further_workers_;  // past the two that every device has
};

}  // namespace pairqual
