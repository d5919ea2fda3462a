// What the page shows when a pair is opened.
#pragma once

#include <span>
#include <string>

#include "matrix/records/summary.hpp"

namespace pairqual {

// A JSON list with each pair's attempts, timeline and first fault (PairDetail in page/data.d.ts).
// Pairs with problems come first, and the list ends when it has grown to a few megabytes.
std::string pair_details_json(const Summary& summary, std::span<const StoredRun> runs);

}  // namespace pairqual
