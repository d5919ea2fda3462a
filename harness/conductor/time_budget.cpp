#include "harness/conductor/time_budget.hpp"

#include <algorithm>

namespace pairqual {

TimeBudget::TimeBudget(const PlanOptions& options) : longest_failure_(options.cases.size()) {
  // Some time is kept for writing the reports.
  if (options.time_limit)
    end_ = *options.time_limit - std::clamp(*options.time_limit / 20, Seconds{0.25}, Seconds{10});
  for (const Case& workload : options.cases) longest_pass_.push_back(timed_duration(workload));
}

bool TimeBudget::fits(const Task& task, Seconds elapsed) const {
  // With this margin, an attempt that the limit cuts off was running unusually long.
  Seconds needed = 1.5 * longest_pass_[task.case_index] + Seconds{0.2};
  if (task.purpose != Purpose::planned)
    needed = std::max(needed, longest_failure_[task.case_index]);
  return !spent(elapsed + (task.skip_reason.empty() ? needed : Seconds{}));
}

void TimeBudget::learn(const Task& task, const Attempt& attempt) {
  Seconds& longest =
      (attempt.outcome == Outcome::pass ? longest_pass_ : longest_failure_)[task.case_index];
  longest = std::max(longest, attempt.seconds);
}

}  // namespace pairqual
