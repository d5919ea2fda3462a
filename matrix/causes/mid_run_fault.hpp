// A fabric that splits or fails in mid-sweep. Earlier passes then contradict the true cause, and a
// screen tries some healthy devices far more often than others, so their rates mean nothing.
#pragma once

#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

// If a screen gave up on pairs that no cause accounts for, and many failures are left over, marks
// the diagnosis, and takes back each device or pair that only its rate has named.
void allow_for_mid_run_fault(const OutcomeMatrix& matrix, Diagnosis& diagnosis);

}  // namespace pairqual::diagnosis
