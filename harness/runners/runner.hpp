// Whatever turns a task into an attempt in the journal: native cases, or a user's command.
#pragma once

#include <deque>

#include "harness/runners/hang_limits.hpp"
#include "harness/runners/injection_plan.hpp"
#include "harness/runners/journal.hpp"
#include "harness/runners/runner_options.hpp"
#include "harness/runners/task.hpp"
#include "harness/setup/fleet.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

// All of these outlive the runner.
struct RunnerContext {
  Cluster& cluster;
  const Fleet& fleet;
  const PlanOptions& plan;
  const SupervisionSettings& supervision;
  Journal& journal;
};

class Runner {
 public:
  struct Ended {
    Task task;
    std::optional<Attempt> attempt;  // as journalled; absent if it was abandoned
    PerEnd<bool> unkillable;
    bool cut_off = false;  // it was abandoned while it ran
    PerEnd<bool> in_use;   // it did not run, because another run holds that device or waits for it
  };

  explicit Runner(const RunnerContext& context);
  virtual ~Runner() = default;

  virtual void start(Task task) = 0;
  virtual void on_message(RankMessage&& message) = 0;
  // For what is due with no message. Call it often, but not between the starts of a load round.
  virtual void attend() {}
  // Gives up the attempts that need the rank, or all of them. A fault that is certain is recorded.
  // One that is about to be may leave the runner busy: pass it its messages, and call again.
  virtual void abandon(std::optional<Rank> rank) = 0;
  // After the last attempt. It may leave the runner busy for a while.
  virtual void close_devices(const std::vector<bool>& usable) = 0;
  [[nodiscard]] virtual bool busy() const = 0;
  [[nodiscard]] virtual std::vector<Pair> pairs_under_way() const = 0;

  // Whether other such tasks may be on its devices at the same time.
  [[nodiscard]] virtual bool can_share(const Task& /*task*/) const { return false; }

  std::optional<Ended> take_ended();
  // A task that can share, and whose stall is captured. It only waits for the device's own error.
  std::optional<Task> take_stalled();
  // Journals a task that has no result.
  Attempt record_skip(const Task& task, const SkipReason& reason);
  // Whether a result of that case on that pair has a direction.
  [[nodiscard]] virtual bool has_direction(const Case& workload) const = 0;
  // What --before, --on-fault and --after are told of an attempt.
  [[nodiscard]] virtual std::map<std::string, std::string> hook_variables(const Task& task,
                                                                          const Attempt& attempt,
                                                                          End end) const;

 protected:
  // With its identity, its pair and its purpose.
  Attempt begin_attempt(const Task& task);
  [[nodiscard]] bool needs_rank(const Task& task, std::optional<Rank> rank) const;
  void abandon_queued(std::optional<Rank> rank);
  void order_monitor(std::uint64_t serial, const Task& task, End end, MonitorOrder order);

  Cluster& cluster_;
  const Fleet& fleet_;
  const PlanOptions& plan_;
  const SupervisionSettings& supervision_;
  Journal& journal_;
  std::deque<Task> queued_;
  std::deque<Ended> ended_;
  std::deque<Task> stalled_;
  std::uint64_t last_serial_ = 0;
  std::vector<Interned> device_names_;
};

std::unique_ptr<Runner> make_case_runner(const RunnerContext& context, const CaseOptions& options,
                                         InjectionPlan injections);
// `hang_limits` have learnt from --history, if there is one.
std::unique_ptr<Runner> make_command_runner(const RunnerContext& context, const ExecOptions& exec,
                                            std::optional<HangLimits> hang_limits);
// Runs --before and --after around each attempt of `runner`, if either is given.
std::unique_ptr<Runner> with_hooks(const RunnerContext& context, std::unique_ptr<Runner> runner);

// Holds the locks of a pair's devices only during each attempt of `runner`. No load rounds.
std::unique_ptr<Runner> with_brief_locks(const RunnerContext& context,
                                         std::unique_ptr<Runner> runner);

}  // namespace pairqual
