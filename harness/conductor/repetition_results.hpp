// How far one repetition of the plan has got. Passes take a bit each, so a million pairs are cheap.
#pragma once

#include "harness/conductor/pair_tasks.hpp"

namespace pairqual {

class RepetitionResults {
 public:
  RepetitionResults(std::uint32_t repetition, std::size_t devices, std::size_t cases);

  // Of a planned attempt.
  void record(Pair pair, std::size_t case_index, Outcome outcome);
  // Its failures have a known cause, so retests would add nothing.
  void explain(Pair pair) { explained_.insert(pair); }

  [[nodiscard]] std::uint32_t repetition() const { return repetition_; }
  [[nodiscard]] bool done(Pair pair, std::size_t case_index) const {
    return done_[case_index].contains(pair);
  }
  [[nodiscard]] PairSet unexplained_failures() const;
  // Tells `tasks` what the pair has done.
  void brief(PairTasks& tasks, Pair pair) const;

 private:
  std::uint32_t repetition_;
  std::vector<PairSet> done_;                                   // by case
  std::map<std::pair<Pair, std::size_t>, Outcome> not_passed_;  // failures and errors
  PairSet explained_;
};

}  // namespace pairqual
