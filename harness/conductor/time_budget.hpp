// --time-limit: what may still be started.
#pragma once

#include <algorithm>

#include "harness/runners/task.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

class TimeBudget {
 public:
  explicit TimeBudget(const PlanOptions& options)
      : end_{options.end_of_attempts()}, longest_failure_(options.cases.size()) {
    for (const Case& workload : options.cases) longest_pass_.push_back(timed_duration(workload));
  }

  [[nodiscard]] bool limited() const { return end_.has_value(); }
  // When what is still running has to be given up.
  [[nodiscard]] bool spent(Seconds elapsed) const { return end_ && elapsed >= *end_; }

  // Judged by the longest that the case has taken: when it passed or, for a retest, when it failed.
  [[nodiscard]] bool fits(const Task& task, Seconds elapsed) const {
    // With this margin, an attempt that the limit cuts off was running unusually long.
    Seconds needed = 1.5 * longest_pass_[task.case_index] + Seconds{0.2};
    if (task.purpose != Purpose::planned)
      needed = std::max(needed, longest_failure_[task.case_index]);
    return !spent(elapsed + (task.skip_reason.empty() ? needed : Seconds{}));
  }

  void learn(const Task& task, const Attempt& attempt) {
    Seconds& longest =
        (attempt.outcome == Outcome::pass ? longest_pass_ : longest_failure_)[task.case_index];
    longest = std::max(longest, attempt.seconds);
  }

 private:
  std::optional<Seconds> end_;
  std::vector<Seconds> longest_pass_;  // by case
  std::vector<Seconds> longest_failure_;
};

}  // namespace pairqual
