// Puts the counts of rounds that are no longer read back into a summary.
#pragma once

#include "matrix/records/round_counts.hpp"

namespace pairqual {

// Adds them to the counts of the pairs, their cases and the history. A pair that failed only in
// those rounds is shown as cleared, with its times. The verdict and the findings stay as they are.
// Counts of the other kind, real or synthetic, are left out. Those of a case that has no result on
// its pair in the summary are only in the totals. A summary with no history gets one.
void add_earlier_counts(Summary& summary, const RoundCounts& counts);

}  // namespace pairqual
