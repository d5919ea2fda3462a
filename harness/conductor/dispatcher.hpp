// Takes attempts from their assignment to their line in the journal. At a fault it halts the other
// end, and lets neither tear down until the evidence is on disk.
#pragma once

#include <deque>

#include "harness/conductor/attempt_result.hpp"
#include "harness/conductor/injection_plan.hpp"
#include "harness/conductor/journal.hpp"
#include "harness/conductor/pair_agenda.hpp"

namespace pairqual {

class Dispatcher {
 public:
  struct Ended {
    Task task;
    std::optional<Attempt> attempt;  // as journalled; absent if a lost rank took it along
    PerEnd<bool> unkillable;
  };

  Dispatcher(Cluster& cluster, const Fleet& fleet, const RunOptions& options,
             InjectionPlan injections, Journal& journal);

  // It may have to wait for memory on one of its hosts.
  void start(Task task);
  void on_report(EndReport report);
  // Gives up the attempts that need the rank, or all of them. A fault already seen is still
  // recorded.
  void abandon(std::optional<Rank> rank);
  std::optional<Ended> take_ended();

  [[nodiscard]] bool idle() const { return running_.empty() && queued_.empty() && ended_.empty(); }
  [[nodiscard]] std::vector<Pair> pairs_under_way() const;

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
  };
  using RunningAttempt = std::map<std::uint64_t, Running>::iterator;

  [[nodiscard]] const Case& workload_of(const Running& running) const;
  [[nodiscard]] std::map<std::size_t, std::uint64_t> memory_by_host(const Task& task) const;
  Attempt begin_attempt(const Task& task, const Case& workload);
  void start_queued();
  void assign(const Task& task);
  void advance(RunningAttempt entry);
  void signal(RunningAttempt entry, Signal signal);
  Attempt judge_and_save(Running& running);
  void finish(RunningAttempt entry, bool with_attempt);

  Cluster& cluster_;
  const Fleet& fleet_;
  const RunOptions& options_;
  InjectionPlan injections_;
  Journal& journal_;

  std::vector<PerEnd<std::uint64_t>> memory_of_case_;
  std::vector<std::uint64_t> memory_budget_;  // by host
  std::vector<std::uint64_t> memory_in_use_;
  std::deque<Task> queued_;
  std::map<std::uint64_t, Running> running_;  // by serial
  std::deque<Ended> ended_;
  std::uint64_t last_serial_ = 0;
  std::map<Pair, std::uint32_t> follow_ups_;  // so that each gets a seed of its own
  PairSet stalled_before_;
};

}  // namespace pairqual
