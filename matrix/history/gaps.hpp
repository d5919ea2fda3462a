// What runs left undone, and no later run has made up for.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "matrix/history/standings.hpp"

namespace pairqual::diagnosis {

struct HistoryGaps {
  std::vector<std::string> sentences;  // newest first; empty only if nothing is missing
  std::set<Link> links;                // those concerned
};

HistoryGaps find_history_gaps(const AttemptTable& table, const Standings& standings);

}  // namespace pairqual::diagnosis
