// Runs the plan's load rounds, one at a time, and then what tells congestion from a bad pair.
#pragma once

#include "base/name_positions.hpp"
#include "harness/conductor/dispatcher.hpp"

namespace pairqual {

class LoadRounds {
 public:
  LoadRounds(const PlanOptions& options, Dispatcher& dispatcher, const Journal& journal);

  // Gives whether that repetition of the plan ran to its end. A round that the journal holds only
  // in part is run again in whole, since the rest alone would be a lighter load.
  bool run(std::uint32_t repetition);
  void run_follow_ups();

 private:
  void read_journal();
  [[nodiscard]] Task task_of(const NamedPair& pair, const std::string& case_name) const;
  [[nodiscard]] bool is_dead(Pair pair) const;
  [[nodiscard]] bool has_result(const Task& task) const;
  // Gives whether enough of its pairs work to make a load.
  bool run_round(const LoadRound& round, Purpose purpose, std::uint32_t repetition);
  void leave_out(const Task& task, const LoadRound& round);

  const PlanOptions& options_;
  Dispatcher& dispatcher_;
  const StoredRun& run_;
  NamePositions index_of_;

  // What the first `attempts_read_` of the journal say.
  std::size_t attempts_read_ = 0;
  PairSet passed_;   // with no load
  PairSet failing_;  // likewise: it failed, or was skipped for a known cause
  std::map<std::tuple<std::uint32_t, std::size_t, Pair>, Outcome>
      planned_outcomes_;  // by repetition and case
  std::uint32_t next_number_ = 0;
};

}  // namespace pairqual
