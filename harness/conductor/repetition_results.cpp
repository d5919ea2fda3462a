#include "harness/conductor/repetition_results.hpp"

namespace pairqual {

RepetitionResults::RepetitionResults(std::uint32_t repetition, std::size_t devices,
                                     std::size_t cases)
    : repetition_{repetition}, done_(cases, PairSet{devices}), explained_{devices} {}

void RepetitionResults::record(Pair pair, std::size_t case_index, Outcome outcome) {
  done_[case_index].insert(pair);
  if (outcome == Outcome::fail || outcome == Outcome::error)
    not_passed_[{pair, case_index}] = outcome;
}

PairSet RepetitionResults::unexplained_failures() const {
  PairSet pairs{explained_.device_count()};
  for (const auto& [slot, outcome] : not_passed_) {
    if (outcome == Outcome::fail && !explained_.contains(slot.first)) pairs.insert(slot.first);
  }
  return pairs;
}

void RepetitionResults::brief(PairTasks& tasks, Pair pair) const {
  for (std::size_t index = 0; index < done_.size(); ++index) {
    if (!done(pair, index)) continue;
    const auto problem = not_passed_.find({pair, index});
    // PairTasks treats all other outcomes alike.
    tasks.record(index, Purpose::planned,
                 problem == not_passed_.end() ? Outcome::pass : problem->second);
  }
}

}  // namespace pairqual
