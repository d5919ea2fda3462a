// What the failures of one cause have in common: size, operation, the data's direction, subnets.
#pragma once

#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

// Adds an observation for each pattern that holds, and to the next step what it suggests.
void add_patterns(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding);

}  // namespace pairqual::diagnosis
