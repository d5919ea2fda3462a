// Runs a plan to its end: its repetitions, and then the controls that decide between causes.
#pragma once

#include <span>

#include "harness/conductor/load_rounds.hpp"
#include "harness/conductor/sweeps.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

class Conductor {
 public:
  // `order` is that of --history; if it is empty, pairs are taken as they fit best.
  Conductor(const RunnerContext& context, Runner& runner, Progress& progress,
            std::vector<Pair> order);

  // Gives why the run is incomplete, or nothing if it ran its course. Controls stay within
  // `allowed`.
  std::optional<std::string> run(const PairSet& allowed);
  // A round of `watch`: pairs get their turn for so long, and its plan becomes those that finished.
  // Gives the devices that it left to other runs.
  std::vector<DeviceIndex> run_round(const PairSet& allowed, Seconds turns);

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
