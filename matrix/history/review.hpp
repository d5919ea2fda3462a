// The health of many runs: summarize() with the passing of time taken into account.
#pragma once

#include <vector>

#include "matrix/findings/summarize.hpp"
#include "matrix/history/host_event.hpp"
#include "matrix/history/known_issue.hpp"
#include "matrix/history/selection.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

struct HistoryOptions {
  HistoryFilter filter;
  std::uint64_t passes_to_clear = 10;
  bool relapses_need_more = true;  // false: that number holds for every pair
  bool strict = false;             // a slowdown or a degraded pair fails, whichever run found it
  Seconds stale_after = std::chrono::days{7};
  std::vector<KnownIssue> known_issues;
  std::vector<HostEvent> events;  // oldest first
  Timestamp now = now_utc();      // for staleness, the expiry of known issues, and what is future
};

// The counts and statuses hold every attempt; the verdict and the findings with no excuse are those
// of now. A lone run of `run` or `exec`, with no known issues, gets exactly its own summary.
// The attempts are changed while it works, and restored.
Summary review_history(HistorySelection& selection, const HistoryOptions& options);

// The pairs for a queue to avoid: failing, suspect or tracked, unless a regression explains it.
std::vector<PairHistory> bad_pairs(const HistorySelection& selection,
                                   const HistoryOptions& options);

// The pairs never tested, then those not tested lately, longest ago first.
std::vector<StalePair> stale_pairs(const HistorySelection& selection,
                                   const HistoryOptions& options);

}  // namespace pairqual
