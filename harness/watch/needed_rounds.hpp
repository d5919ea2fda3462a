// Which rounds today's verdict rests on. The others can become counts.
#pragma once

#include <span>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

enum class Need : std::uint8_t {
  none,
  relapse,  // without it, a failure to come would not be known as a relapse
  verdict,  // without it, a standing, a finding's evidence or a pair's last result would be lost
};

// One for each run. `summary` is their review, and they are oldest first, under the names of
// that review. Their number stays within a bound, however long a pair fails.
std::vector<Need> needs_of(std::span<const StoredRun> runs, const Summary& summary,
                           std::uint64_t passes_to_clear);

}  // namespace pairqual
