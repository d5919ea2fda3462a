// Turns the summary of everything that ever happened into that of now.
#pragma once

#include "matrix/history/gaps.hpp"

namespace pairqual::diagnosis {

// Sets the verdict and the findings, and drops the reasons for incompleteness that later runs have
// made up for. `runs` are the table's; their attempts are changed meanwhile, and restored.
void bring_up_to_date(Summary& summary, std::span<StoredRun> runs, const AttemptTable& table,
                      const Standings& standings, const HistoryGaps& gaps);

}  // namespace pairqual::diagnosis
