// What the other results say for a cause, and what they leave open.
#pragma once

#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

// Adds the controls as observations, and fills `not_ruled_out`.
void add_support(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding);

}  // namespace pairqual::diagnosis
