// The attempts behind the summary's rows.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/name_positions.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

struct RunAttempt {
  const StoredRun* run = nullptr;
  const Attempt* attempt = nullptr;
};

struct PairAttempts {
  std::vector<std::vector<RunAttempt>> lists;
  std::vector<std::unique_ptr<const Attempt>> unfolded;  // those that their run holds folded

  const std::vector<RunAttempt>& operator[](std::size_t pair) const { return lists[pair]; }
};

// One list for each of `pairs`, oldest first. An attempt that several runs hold is listed once.
PairAttempts attempts_of(std::span<const PairHealth* const> pairs, std::span<const StoredRun> runs);

// The first failure among them or, failing that, the first environment error. Null if there is
// neither. Of many runs, the latest that has one tells what is wrong today.
const RunAttempt* first_fault_of(const std::vector<RunAttempt>& attempts);
// The same, but the pair's cases that are worst today come first. `cases` are the summary's.
const RunAttempt* first_fault_of(const std::vector<RunAttempt>& attempts, const PairHealth& pair,
                                 const NamePositions& cases);
// That for each of `pairs`, with no list of their attempts.
std::vector<const Attempt*> first_faults_of(std::span<const PairHealth* const> pairs,
                                            std::span<const StoredRun> runs,
                                            const NamePositions& cases);

// "stall: 1 request posted, 0 completed in 2.0 s". The kind is left out if the reason starts with
// it.
std::string fault_line(const Attempt& attempt);

// The pairs that have or had a problem, worst today first, but with a few of each finding and
// device ahead of the rest. A report that has room for only some then shows every cause, not one
// dead device's thousand pairs. Those whose problem is over come last.
std::vector<const PairHealth*> telling_pairs(const Summary& summary);
// Those, then the untested pairs, then the ones that pass.
std::vector<const PairHealth*> all_pairs_worst_first(const Summary& summary);

}  // namespace pairqual
