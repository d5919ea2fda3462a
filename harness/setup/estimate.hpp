// A rough forecast of a run's length, if all passes.
#pragma once

#include "harness/setup/preparation.hpp"

namespace pairqual {

struct Estimate {
  Seconds total{};
  // Flags that would at least halve it, each with its time: "12s with --pairs rail".
  std::vector<std::string> quicker;
};

// For `exec`, it is the most that the run can take.
Estimate estimate_run(const Preparation& prepared, const PlanOptions& options);

// What to say before the run, if it is long enough to think twice about.
std::optional<std::string> long_run_notice(const Preparation& prepared, const PlanOptions& options);

}  // namespace pairqual
