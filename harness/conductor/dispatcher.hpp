// The conductor's message loop: keeps disjoint pairs running, and deals with whatever cuts them
// short: a signal, the time limit, a device that keeps hanging, or a rank that is lost.
//
// A pair that only waits out stalls steps aside: it goes on with its tasks in further workers, and
// its devices take other pairs meanwhile.
#pragma once

#include <unordered_map>

#include "harness/conductor/device_claims.hpp"
#include "harness/conductor/device_watch.hpp"
#include "harness/conductor/progress.hpp"
#include "harness/conductor/recent_stalls.hpp"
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

  // Runs each pair's tasks until the feed is dry or the run is to end. Pairs that have stepped
  // aside go on during later calls, unless the feed has a screen, which needs their results.
  void run(PairFeed& feed, const std::function<TaskSource(Pair)>& tasks_of);
  // Waits for those pairs to end.
  void wait_for_all();
  // Those pairs, if their present task has that purpose.
  [[nodiscard]] std::vector<Pair> pairs_aside(Purpose purpose) const;
  [[nodiscard]] RecentStalls& stalls() { return stalls_; }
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
  // The tasks that one pair runs in a row.
  struct Turn {
    Pair pair;
    TaskSource tasks;
    Purpose purpose = Purpose::planned;  // of its present task
    bool has_claims = false;             // likewise
    bool aside = false;
    PairFeed* feed = nullptr;  // that it came from; null once that call of run() has ended
  };

  // Call it when the feed has no pair to take. Gives false once the call of run() is over.
  bool wait_for_pairs(PairFeed& feed);
  // Gives whether the runner had anything to tell.
  bool hear_runner();
  void continue_turn(std::uint64_t number, const Attempt* last);
  // It may have to wait for room on a device, or end its turn instead.
  void start(Task task);
  void use_room_on(DeviceIndex device);
  void step_aside(Turn& turn);
  void end_turn(std::uint64_t number);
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
  DeviceClaims claims_;
  RecentStalls stalls_;
  PairFeed* feed_ = nullptr;                       // during run()
  std::unordered_map<std::uint64_t, Turn> turns_;  // by number, from 1
  std::uint64_t last_number_ = 0;
  std::size_t turns_aside_ = 0;
  std::set<DeviceIndex> full_;  // kept from the feed, because all their workers are busy
  std::map<DeviceIndex, std::vector<Task>> waiting_;  // by the device that has no room for them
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
