// The pairs that were never tested, or not lately.
#pragma once

#include "matrix/diagnosis/attempt_table.hpp"
#include "matrix/history/review.hpp"

namespace pairqual::diagnosis {

// `stalest` holds at most `most_listed` pairs.
HistoryCoverage history_coverage(const AttemptTable& table, const std::set<std::string>& replaced,
                                 const HistoryOptions& options, std::size_t most_listed);

}  // namespace pairqual::diagnosis
