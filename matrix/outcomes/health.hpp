// Counts and statuses for each pair, and what a plan has left undone.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual::diagnosis {

// Why a case is degraded on a link, with the figures.
using DegradedReasons = std::map<const Cell*, std::vector<std::string>>;

struct Health {
  std::vector<PairHealth> pairs;
  Coverage coverage;
  std::vector<std::string> incomplete_reasons;  // empty only if the runs may pass
};

Health health_of(const AttemptTable& table, const DegradedReasons& degraded);

}  // namespace pairqual::diagnosis
