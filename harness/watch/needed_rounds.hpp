// Which rounds today's verdict rests on. The others can become counts.
#pragma once

#include <span>
#include <vector>

#include "matrix/history/review.hpp"

namespace pairqual {

// For each run: whether a standing, a finding's evidence or a pair's last result would be lost
// without it, or a failure to come would not be known as a relapse. Such runs stay within a bound,
// however long a pair fails. `summary` is their review, and they are as that review selected them.
std::vector<bool> needed_rounds(std::span<const StoredRun> runs, const Summary& summary,
                                const HistoryOptions& options);

}  // namespace pairqual
