#include "harness/conductor/pair_tasks.hpp"

#include <algorithm>
#include <utility>

namespace pairqual {

PairTasks::PairTasks(const PlanOptions& options, Pair pair, std::uint32_t repetition,
                     std::uint32_t retests)
    : options_{&options},
      pair_{pair},
      repetition_{repetition},
      retests_{retests},
      outcomes_(options.pair_cases().size()) {}

std::optional<Task> PairTasks::next(Reach reach) {
  Task task{
      .pair = pair_, .repetition = repetition_, .first_of_pair = !std::exchange(begun_, true)};
  auto chosen = std::ranges::find_if(outcomes_, [](const auto& outcome) { return !outcome; });
  if (chosen != outcomes_.end() && std::cmp_less(chosen - outcomes_.begin(), reach.cases)) {
    task.skip_reason = why_heavier_cases_are_left_out();
  } else {
    chosen = std::ranges::find(outcomes_, std::optional{Outcome::fail});
    if (chosen == outcomes_.end() || retests_ == 0 || !reach.retests) return std::nullopt;
    task.purpose = Purpose::retest;
  }
  task.case_index = static_cast<std::size_t>(chosen - outcomes_.begin());
  return task;
}

void PairTasks::record(std::size_t case_index, Purpose purpose, Outcome outcome) {
  if (purpose == Purpose::planned) outcomes_.at(case_index) = outcome;
  if (purpose == Purpose::retest && retests_ > 0) --retests_;
}

std::string PairTasks::why_heavier_cases_are_left_out() const {
  // Every level begins with put.1k and get.1k.
  if (options_->cases_named || outcomes_[0] != outcomes_[1]) return {};
  if (outcomes_[0] == Outcome::fail) return "both 1 KiB cases failed on this path";
  return outcomes_[0] == Outcome::error ? "neither 1 KiB case could run on this path" : "";
}

}  // namespace pairqual
