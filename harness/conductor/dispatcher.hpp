// The conductor's message loop: keeps disjoint pairs running, and deals with whatever cuts them
// short: a signal, the time limit, a device that keeps hanging, or a rank that is lost.
#pragma once

#include "harness/conductor/device_watch.hpp"
#include "harness/conductor/progress.hpp"
#include "harness/conductor/time_budget.hpp"
#include "harness/runners/runner.hpp"
#include "matrix/plan/pair_feed.hpp"

namespace pairqual {

class Dispatcher {
 public:
  // Gives a pair's next task, having been told how the last one ended (null at first, and if it was
  // abandoned).
  using TaskSource = std::function<std::optional<Task>(const Attempt*)>;

  Dispatcher(const RunnerContext& context, Runner& runner, Progress& progress);

  // Runs each pair's tasks until the feed is dry or the run is to end.
  void run(PairFeed& feed, const std::function<TaskSource(Pair)>& tasks_of);
  // Starts the tasks at once, with nothing else running, and waits for all. If the run is to end,
  // or has no time left for them, it starts none.
  void run_together(const std::vector<Task>& tasks);
  // Journals a task that is not to run. Gives false, and does not, if the run is to end.
  bool skip(const Task& task, const SkipReason& reason);
  // After the last attempt.
  void close_devices();

  // No task starts after this time.
  void stop_starting_at(std::optional<Seconds> elapsed) { last_start_ = elapsed; }
  // No pair gets its turn after this time. Those under way go on, with their retests.
  void stop_taking_pairs_at(std::optional<Seconds> elapsed) { last_turn_ = elapsed; }
  [[nodiscard]] bool takes_pairs() const;
  [[nodiscard]] bool stopping() const;
  [[nodiscard]] bool can_run(Pair pair) const {
    return usable_[pair.initiator] && usable_[pair.target];
  }
  // Without the pairs of devices that are no longer used.
  [[nodiscard]] PairSet usable_of(PairSet pairs) const;
  [[nodiscard]] bool time_is_limited() const { return budget_.limited(); }

  // Those that were left to other runs.
  [[nodiscard]] const std::vector<DeviceIndex>& devices_in_use() const { return in_use_; }
  // A signal, --stop-on-fault, each rank that was lost, and the journal's problem. Empty if none.
  [[nodiscard]] std::string what_cut_it_short() const;
  [[nodiscard]] bool left_out_for_time() const { return left_out_for_time_; }
  // The limit ended a planned attempt, which may have been stuck.
  [[nodiscard]] bool cut_one_off() const { return cut_one_off_; }

 private:
  void continue_pair(Pair pair, const Attempt* last);
  [[nodiscard]] bool only_slow_pairs_run() const;
  void notice_signal();
  void take_message(Seconds timeout);
  void on_ended(const Runner::Ended& ended);
  void on_rank_lost(Rank rank);
  // Gives whether it was usable until now.
  bool withdraw(DeviceIndex device);
  void set_aside(DeviceIndex device, const DeviceProblem& problem);

  Cluster& cluster_;
  const Fleet& fleet_;
  const PlanOptions& options_;
  Runner& runner_;
  Journal& journal_;
  Progress& progress_;
  TimeBudget budget_;
  DeviceWatch watch_;

  std::vector<bool> usable_;
  PairFeed* feed_ = nullptr;              // during run()
  std::vector<TaskSource> task_sources_;  // of the pairs under way, by initiator
  std::optional<Seconds> last_ending_;
  Seconds longest_pass_{};
  std::uint64_t skips_ = 0;

  std::optional<Seconds> last_start_;
  std::optional<Seconds> last_turn_;
  std::vector<DeviceIndex> in_use_;
  std::vector<std::string> stop_reasons_;
  bool ending_ = false;
  bool signalled_ = false;
  bool left_out_for_time_ = false;
  bool cut_one_off_ = false;
};

}  // namespace pairqual
