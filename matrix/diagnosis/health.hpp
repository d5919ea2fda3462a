// Counts and statuses for each pair, and what a plan has left undone.
#pragma once

#include <string>
#include <vector>

#include "matrix/diagnosis/degradation.hpp"
#include "matrix/summary.hpp"

namespace pairqual::diagnosis {

struct Health {
  std::vector<PairHealth> pairs;
  Coverage coverage;
  std::vector<std::string> incomplete_reasons;  // empty only if the runs may pass
};

Health health_of(const AttemptTable& table, const DegradedReasons& degraded);

}  // namespace pairqual::diagnosis
