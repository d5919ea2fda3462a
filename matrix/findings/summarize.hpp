// From stored runs to their summary.
#pragma once

#include <span>

#include "matrix/findings/hindsight.hpp"
#include "matrix/outcomes/health.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

// A pure function of the runs. It leaves `history` empty.
Summary summarize(std::span<const StoredRun> runs);

// The same, for a caller that has the table already. A table holds nothing derived from outcomes.
Summary summarize(const diagnosis::AttemptTable& table);

// The failed attempts, and the hosts and devices that are missing. It needs no diagnosis.
std::uint64_t count_failures(std::span<const StoredRun> runs);

// The two steps of summarize(), for a caller that has work to do between them. Each takes memory
// in proportion to the pairs, and the first has given its share back when it returns.
struct DiagnosedRuns {
  Summary summary;  // with no pairs, coverage, incomplete reasons or verdict yet
  diagnosis::DegradedReasons degraded;
};
DiagnosedRuns diagnose_runs(const diagnosis::AttemptTable& table,
                            const diagnosis::Hindsight& hindsight = {});
Summary add_health(DiagnosedRuns diagnosed, const diagnosis::AttemptTable& table);

}  // namespace pairqual
