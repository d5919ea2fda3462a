#include "matrix/records/round_counts.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace pairqual {
namespace {

auto key_of(const CaseCounts& one) {
  return std::tie(one.initiator, one.target, one.directed, one.case_name);
}

void widen(std::optional<Timestamp>& first, std::optional<Timestamp>& last,
           std::optional<Timestamp> time) {
  if (time && (!first || time < first)) first = time;
  last = std::max(last, time);
}

void count_outcome(const Attempt& attempt, CaseCounts& counts) {
  counts.passed += attempt.outcome == Outcome::pass ? 1 : 0;
  counts.skipped += attempt.outcome == Outcome::skip ? 1 : 0;
  counts.errors += attempt.outcome == Outcome::error ? 1 : 0;
  counts.not_applicable += attempt.outcome == Outcome::not_applicable ? 1 : 0;
  if (attempt.outcome != Outcome::fail) return;
  ++counts.failed;
  widen(counts.first_failure, counts.last_failure, attempt.time);
}

}  // namespace

void RoundCounts::add(const StoredRun& run) {
  const auto less = [](const CaseCounts& one, const CaseCounts& two) {
    return key_of(one) < key_of(two);
  };
  ++runs;
  attempts += run.attempts.size();
  std::set<CaseCounts, decltype(less)> unmet;
  const auto named = [](const Attempt& attempt) {
    return CaseCounts{attempt.initiator, attempt.target, attempt.directed, attempt.case_name};
  };
  for (const Attempt& attempt : run.attempts) {
    CaseCounts wanted = named(attempt);
    if (!std::ranges::binary_search(cases, wanted, less)) unmet.insert(std::move(wanted));
  }
  const auto added = cases.insert(cases.end(), unmet.begin(), unmet.end());
  std::inplace_merge(cases.begin(), added, cases.end(), less);
  for (const Attempt& attempt : run.attempts) {
    widen(first, last, attempt.time);
    count_outcome(attempt, *std::ranges::lower_bound(cases, named(attempt), less));
  }
}

}  // namespace pairqual
