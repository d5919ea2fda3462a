// How far one repetition of the plan has got. Passes take a bit each, so a million pairs are cheap.
#pragma once

#include "harness/conductor/pair_tasks.hpp"

namespace pairqual {

class RepetitionResults {
 public:
  RepetitionResults(std::uint32_t repetition, std::size_t devices, std::size_t cases)
      : repetition_{repetition}, done_(cases, PairSet{devices}), explained_{devices} {}

  // Of a planned attempt.
  void record(Pair pair, std::size_t case_index, Outcome outcome) {
    done_[case_index].insert(pair);
    if (outcome == Outcome::fail || outcome == Outcome::error)
      not_passed_[{pair, case_index}] = outcome;
  }

  // Its failures have a known cause, so retests would add nothing.
  void explain(Pair pair) { explained_.insert(pair); }

  [[nodiscard]] std::uint32_t repetition() const { return repetition_; }
  [[nodiscard]] bool done(Pair pair, std::size_t case_index) const {
    return done_[case_index].contains(pair);
  }

  [[nodiscard]] PairSet unexplained_failures() const {
    PairSet pairs{explained_.device_count()};
    for (const auto& [slot, outcome] : not_passed_) {
      if (outcome == Outcome::fail && !explained_.contains(slot.first)) pairs.insert(slot.first);
    }
    return pairs;
  }

  // Tells `tasks` what the pair has done.
  void brief(PairTasks& tasks, Pair pair) const {
    for (std::size_t index = 0; index < done_.size(); ++index) {
      if (!done(pair, index)) continue;
      const auto problem = not_passed_.find({pair, index});
      // PairTasks treats all other outcomes alike.
      tasks.record(index, Purpose::planned,
                   problem == not_passed_.end() ? Outcome::pass : problem->second);
    }
  }

 private:
  std::uint32_t repetition_;
  std::vector<PairSet> done_;                                   // by case
  std::map<std::pair<Pair, std::size_t>, Outcome> not_passed_;  // failures and errors
  PairSet explained_;
};

}  // namespace pairqual
