// --history: a short job takes the pairs that were tested longest ago.
#pragma once

#include <span>

#include "matrix/records/run_record.hpp"

namespace pairqual {

// The planned pairs, those never tested first. A pair counts as tested when the plan's last case
// passed or any case failed on it, in a run that is synthetic if and only if this one is.
std::vector<Pair> least_recently_tested(const RunRecord& run, std::span<const StoredRun> history);

}  // namespace pairqual
