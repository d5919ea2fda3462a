// Runs a plan to its end: hands out pairs, retests failures, runs the controls that decide between
// causes, and retires devices that keep hanging.
#pragma once

#include <set>

#include "harness/conductor/dispatcher.hpp"
#include "harness/conductor/progress.hpp"
#include "matrix/pair_scheduler.hpp"

namespace pairqual {

class Conductor {
 public:
  Conductor(Cluster& cluster, const Fleet& fleet, const RunOptions& options,
            InjectionPlan injections, Journal& journal, Progress& progress);

  // Gives why the run ended early, or nothing if it ran its course. Controls stay within `allowed`.
  std::optional<std::string> run(const PairSet& allowed);

 private:
  // Gives a pair's next task, having been told how the last one ended (null at first).
  using Agenda = std::function<std::optional<Task>(const Attempt*)>;

  // Gives whether the round ran to its end.
  bool run_round(std::uint32_t round);
  Agenda planned_agenda(Pair pair, std::uint32_t round);
  void run_follow_ups(const PairSet& allowed);
  void run_tasks(const std::map<Pair, std::deque<Task>>& tasks);
  // Runs each pair's agenda, disjoint pairs at once, until all are done or the run is to end.
  void run_pairs(const PairSet& pairs, const std::function<Agenda(Pair)>& agenda_of);
  void continue_pair(Pair pair, const Attempt* last);
  void close_devices();

  void take_message();
  void on_ended(const Dispatcher::Ended& ended);
  void watch_for_bad_device(const Dispatcher::Ended& ended, End end);
  void retire(DeviceIndex device, const DeviceTrouble& trouble);
  void on_rank_lost(Rank rank);
  [[nodiscard]] bool out_of_time() const;
  [[nodiscard]] std::optional<std::size_t> case_index(const std::string& name) const;

  Cluster& cluster_;
  const Fleet& fleet_;
  const RunOptions& options_;
  Journal& journal_;
  Progress& progress_;
  Dispatcher dispatcher_;

  std::vector<bool> usable_;
  std::vector<std::set<DeviceIndex>>
      lost_with_;  // the peers it has hung or crashed with since its last pass
  std::map<Pair, std::vector<std::size_t>> resumed_;  // the stored attempts of each pair
  std::map<Pair, std::uint32_t> retests_done_;
  std::optional<PairScheduler> scheduler_;
  std::map<Pair, Agenda> agendas_;   // of the pairs under way
  std::set<std::uint32_t> closing_;  // workers
  std::optional<Seconds> deadline_;
  std::optional<std::string> early_end_;
};

}  // namespace pairqual
