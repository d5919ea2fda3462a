// --time-limit: what may still be started.
#pragma once

#include "harness/runners/task.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

class TimeBudget {
 public:
  explicit TimeBudget(const PlanOptions& options);

  [[nodiscard]] bool limited() const { return end_.has_value(); }
  // When what is still running has to be given up.
  [[nodiscard]] bool spent(Seconds elapsed) const { return end_ && elapsed >= *end_; }
  // Judged by the longest that the case has taken: when it passed or, for a retest, when it failed.
  [[nodiscard]] bool fits(const Task& task, Seconds elapsed) const;
  void learn(const Task& task, const Attempt& attempt);

 private:
  std::optional<Seconds> end_;
  std::vector<Seconds> longest_pass_;  // by case
  std::vector<Seconds> longest_failure_;
};

}  // namespace pairqual
