// Runs a plan to its end: hands out pairs, retests failures, runs the controls that decide between
// causes, and retires devices that keep hanging.
#pragma once

#include "harness/conductor/device_watch.hpp"
#include "harness/conductor/progress.hpp"
#include "harness/conductor/runner.hpp"
#include "harness/conductor/time_budget.hpp"
#include "matrix/pair_scheduler.hpp"

namespace pairqual {

class Conductor {
 public:
  // `order` is that of --history; if it is empty, pairs are taken as they fit best.
  Conductor(Cluster& cluster, const Fleet& fleet, const RunOptions& options, Runner& runner,
            Journal& journal, Progress& progress, std::vector<Pair> order);

  // Gives why the run is incomplete, or nothing if it ran its course. Controls stay within
  // `allowed`.
  std::optional<std::string> run(const PairSet& allowed);

 private:
  // Gives a pair's next task, having been told how the last one ended (null at first).
  using Agenda = std::function<std::optional<Task>(const Attempt*)>;

  // Gives whether the round ran to its end.
  bool run_round(std::uint32_t round);
  Agenda planned_agenda(Pair pair, std::uint32_t round, PairAgenda::Reach reach);
  void keep_only_finished_pairs();
  void run_follow_ups(const PairSet& allowed);
  void run_tasks(const std::map<Pair, std::deque<Task>>& tasks);
  // Runs each pair's agenda, disjoint pairs at once, until all are done or the run is to end.
  // Gives whether there was any pair that could run.
  bool run_pairs(const PairSet& pairs, std::span<const Pair> order,
                 const std::function<Agenda(Pair)>& agenda_of);
  void continue_pair(Pair pair, const Attempt* last);

  void take_message();
  void on_ended(const Runner::Ended& ended);
  void on_rank_lost(Rank rank);
  void set_aside(DeviceIndex device, const DeviceTrouble& trouble);
  [[nodiscard]] bool stopping() const;
  [[nodiscard]] std::optional<std::size_t> case_index(std::string_view name) const;

  Cluster& cluster_;
  const Fleet& fleet_;
  const RunOptions& options_;
  Runner& runner_;
  Journal& journal_;
  Progress& progress_;
  std::vector<Pair> order_;
  TimeBudget budget_;
  DeviceWatch watch_;

  std::vector<bool> usable_;
  // The planned attempts that a pair comes back to: after a resume, and under a time limit.
  std::multimap<std::pair<Pair, std::uint32_t>, std::pair<std::size_t, Outcome>> done_;
  std::map<Pair, std::uint32_t> retests_done_;
  std::optional<PairScheduler> scheduler_;
  std::map<Pair, Agenda> agendas_;  // of the pairs under way
  std::optional<Seconds> end_of_duration_;
  std::optional<std::string> early_end_;
  bool left_out_for_time_ = false;
  bool cut_one_off_ = false;  // the limit ended a planned attempt, which may have been stuck
};

}  // namespace pairqual
