// What one pair is to run next, given how it has done so far.
#pragma once

#include <algorithm>
#include <utility>

#include "harness/runners/task.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

// One repetition of the plan on one pair: its cases in order, then retests of the first that
// failed.
class PairTasks {
 public:
  // How far to go for now.
  struct Reach {
    std::size_t cases = SIZE_MAX;
    bool retests = true;
  };

  // `retests` is how many the pair may still have.
  PairTasks(const PlanOptions& options, Pair pair, std::uint32_t repetition, std::uint32_t retests)
      : options_{&options},
        pair_{pair},
        repetition_{repetition},
        retests_{retests},
        outcomes_(options.pair_cases().size()) {}

  std::optional<Task> next(Reach reach) {
    Task task{
        .pair = pair_, .repetition = repetition_, .first_of_pair = !std::exchange(begun_, true)};
    auto chosen = std::ranges::find_if(outcomes_, [](const auto& outcome) { return !outcome; });
    if (chosen != outcomes_.end() && std::cmp_less(chosen - outcomes_.begin(), reach.cases)) {
      task.skip_reason = why_heavier_cases_are_left_out(chosen - outcomes_.begin());
    } else {
      chosen = std::ranges::find(outcomes_, std::optional{Outcome::fail});
      if (chosen == outcomes_.end() || retests_ == 0 || !reach.retests) return std::nullopt;
      task.purpose = Purpose::retest;
    }
    task.case_index = static_cast<std::size_t>(chosen - outcomes_.begin());
    return task;
  }

  std::optional<Task> next() { return next(Reach{}); }

  // Also for the attempts of a resumed run, before the first call to next().
  void record(std::size_t case_index, Purpose purpose, Outcome outcome) {
    if (purpose == Purpose::planned) outcomes_.at(case_index) = outcome;
    if (purpose == Purpose::retest && retests_ > 0) --retests_;
  }

 private:
  [[nodiscard]] std::string why_heavier_cases_are_left_out(std::size_t case_index) const {
    if (options_->cases_named) return {};
    // Every level begins with these two. They speak only for the link settings that they had.
    const Variant link = options_->varied_at(case_index).link;
    const auto outcome_of = [&](std::size_t usual_place, const char* name) {
      return outcomes_[link.empty() ? usual_place
                                    : options_->index_of_case(link.added_to(name)).value()];
    };
    const std::optional<Outcome> put = outcome_of(0, "put.1k");
    if (put != outcome_of(1, "get.1k")) return {};
    if (put == Outcome::fail) return "both 1 KiB cases failed on this path";
    return put == Outcome::error ? "neither 1 KiB case could run on this path" : "";
  }

  const PlanOptions* options_;
  Pair pair_;
  std::uint32_t repetition_;
  std::uint32_t retests_;
  std::vector<std::optional<Outcome>> outcomes_;
  bool begun_ = false;
};

}  // namespace pairqual
