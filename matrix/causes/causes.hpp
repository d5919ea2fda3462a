// The smallest set of causes that explains the failures and that the passes do not contradict.
#pragma once

#include <optional>
#include <vector>

#include "matrix/outcomes/outcome_matrix.hpp"

namespace pairqual::diagnosis {

struct Cause {
  Scope scope;
  EntryList explained;              // failing entries
  std::vector<Scope> alternatives;  // each would explain as much: if any, the cause is ambiguous
  bool by_rate = false;             // it also passes, and was named for failing more than the rest
  std::optional<double> p_value;
};

struct Diagnosis {
  std::vector<Cause> causes;
  EntryList scattered;         // failures that chance could have put where they are
  bool mid_run_fault = false;  // or rather, a wide fault that began in mid-run
};

Diagnosis diagnose(const OutcomeMatrix& matrix);

}  // namespace pairqual::diagnosis
