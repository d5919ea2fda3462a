// The pairs that were never tested, or not lately.
#pragma once

#include "matrix/history/review.hpp"
#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// `stalest` holds at most `max_listed` pairs.
HistoryCoverage history_coverage(const AttemptTable& table, const std::set<std::string>& replaced,
                                 const HistoryOptions& options, std::size_t max_listed);

}  // namespace pairqual::diagnosis
