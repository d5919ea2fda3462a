// `report --list findings`, for a script that has no JSON reader.
#pragma once

#include <span>
#include <string>

#include "matrix/records/summary.hpp"

namespace pairqual {

// A line for each finding with no excuse, and for each reason that the runs are incomplete. It has
// the severity, the kinds, the headline and the first fault, between tabs. The kinds are the
// finding's own, then the others that it could be.
std::string finding_lines(const Summary& summary, std::span<const StoredRun> runs);

}  // namespace pairqual
