// Turns the summary of everything that ever happened into that of now.
#pragma once

#include "matrix/history/gaps.hpp"

namespace pairqual::diagnosis {

// Its verdict and findings are those of now, and it leaves out the reasons for incompleteness that
// later runs have tested since. `runs` are the table's; their attempts are changed meanwhile, and
// restored.
Summary summary_of_now(std::span<StoredRun> runs, const AttemptTable& table,
                       const Standings& standings, const HistoryGaps& gaps);

}  // namespace pairqual::diagnosis
