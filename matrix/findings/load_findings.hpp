// What the load rounds add to a summary.
#pragma once

#include "matrix/records/summary.hpp"
#include "matrix/speed/degradation.hpp"

namespace pairqual::diagnosis {

// Adds the rounds' figures, the findings and the notes, and marks the congested pairs as degraded.
// Call it after every other diagnosis: what those explain is no congestion. Gives whether anything
// failed under load.
bool review_load(const AttemptTable& table, DegradedReasons& degraded, Summary& summary);

}  // namespace pairqual::diagnosis
