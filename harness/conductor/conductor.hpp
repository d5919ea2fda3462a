// Runs a plan to its end: its repetitions, and then the controls that decide between causes.
#pragma once

#include "harness/conductor/load_rounds.hpp"
#include "harness/conductor/sweeps.hpp"

namespace pairqual {

class Conductor {
 public:
  // `order` is that of --history; if it is empty, pairs are taken as they fit best.
  Conductor(Cluster& cluster, const Fleet& fleet, const PlanOptions& options, Runner& runner,
            Journal& journal, Progress& progress, std::vector<Pair> order);

  // Gives why the run is incomplete, or nothing if it ran its course. Controls stay within
  // `allowed`.
  std::optional<std::string> run(const PairSet& allowed);

 private:
  // Gives whether it ran to its end.
  bool run_repetition(std::uint32_t repetition);
  void keep_only_finished_pairs();
  void run_follow_ups(const PairSet& allowed);
  void run_tasks(const std::map<Pair, std::deque<Task>>& tasks);

  Cluster& cluster_;
  const PlanOptions& options_;
  Journal& journal_;
  Dispatcher dispatcher_;
  Sweeps sweeps_;
  LoadRounds load_;
};

}  // namespace pairqual
