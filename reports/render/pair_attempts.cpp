#include "reports/render/pair_attempts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "matrix/outcomes/seen_attempts.hpp"
#include "reports/explain/explain.hpp"

namespace pairqual {
namespace {

// Finds the pair that an attempt counts for.
class PairFinder {
 public:
  explicit PairFinder(std::span<const PairHealth* const> pairs) {
    known_.reserve(pairs.size());
    for (std::uint32_t index = 0; index < pairs.size(); ++index) {
      known_.emplace_back(key_of(*pairs[index]), index);
    }
    std::ranges::sort(known_);
  }

  [[nodiscard]] std::optional<std::uint32_t> index_for(const Attempt& attempt) const {
    if (attempt.case_name == check_) return std::nullopt;
    const std::uint64_t key = key_of(attempt);
    const auto found = std::ranges::lower_bound(known_, key, {}, &Known::first);
    if (found == known_.end() || found->first != key) return std::nullopt;
    return found->second;
  }

 private:
  using Known = std::pair<std::uint64_t, std::uint32_t>;

  // A name's number fits 31 bits.
  static std::uint64_t key_of(const auto& ends) {
    std::uint64_t from = ends.initiator.number();
    std::uint64_t to = ends.target.number();
    if (!ends.directed && from > to) std::swap(from, to);
    return from << 32U | to << 1U | (ends.directed ? 1U : 0U);
  }

  Interned check_{device_check_case};
  std::vector<Known> known_;
};

void add_pairs_with(std::initializer_list<Status> statuses, const Summary& summary,
                    std::vector<const PairHealth*>& pairs) {
  for (const Status status : statuses) {
    for (const PairHealth& pair : summary.pairs) {
      if (pair.status == status) pairs.push_back(&pair);
    }
  }
}

}  // namespace

std::vector<std::vector<RunAttempt>> attempts_of(std::span<const PairHealth* const> pairs,
                                                 std::span<const StoredRun> runs) {
  std::vector<std::vector<RunAttempt>> lists(pairs.size());
  if (pairs.empty()) return lists;
  const PairFinder finder{pairs};
  std::size_t total = 0;
  for (const StoredRun& run : runs) total += run.attempts.size();
  SeenAttempts seen{total};
  for (const StoredRun& run : runs) {
    for (const Attempt& attempt : run.attempts) {
      const auto index = finder.index_for(attempt);
      if (index && seen.is_new(attempt)) lists[*index].push_back({&run, &attempt});
    }
  }
  for (auto& list : lists) {
    std::ranges::stable_sort(list, {}, [](const RunAttempt& one) { return one.attempt->time; });
  }
  return lists;
}

const RunAttempt* first_fault_of(const std::vector<RunAttempt>& attempts) {
  const RunAttempt* first = nullptr;
  for (const RunAttempt& one : attempts) {
    const Attempt& attempt = *one.attempt;
    if (!is_fault(attempt)) continue;
    if (first == nullptr || faulted_before(attempt, *first->attempt)) first = &one;
  }
  return first;
}

std::vector<const Attempt*> first_faults_of(std::span<const PairHealth* const> pairs,
                                            std::span<const StoredRun> runs) {
  const PairFinder finder{pairs};
  std::vector<const Attempt*> firsts(pairs.size());
  for (const StoredRun& run : runs) {
    for (const Attempt& attempt : run.attempts) {
      const auto index = is_fault(attempt) ? finder.index_for(attempt) : std::nullopt;
      if (!index) continue;
      const Attempt*& first = firsts[*index];
      if (first == nullptr || faulted_before(attempt, *first)) first = &attempt;
    }
  }
  return firsts;
}

std::string fault_line(const Attempt& attempt) {
  const std::string_view kind = attempt.fault ? name_of(*attempt.fault) : name_of(attempt.outcome);
  if (attempt.reason.starts_with(kind)) return attempt.reason;
  return fmt::format("{}{}{}", kind, attempt.reason.empty() ? "" : ": ", attempt.reason);
}

std::vector<const PairHealth*> telling_pairs(const Summary& summary) {
  constexpr int ahead_per_device = 2;
  std::unordered_map<Interned, int> taken;
  std::vector<const PairHealth*> ahead;
  std::vector<const PairHealth*> rest;
  std::vector<const PairHealth*> unhealthy;
  add_pairs_with({Status::fail, Status::flaky, Status::incomplete, Status::degraded}, summary,
                 unhealthy);
  for (const PairHealth* pair : unhealthy) {
    int& initiator = taken[pair->initiator];
    int& target = taken[pair->target];
    if (std::max(initiator, target) >= ahead_per_device) {
      rest.push_back(pair);
      continue;
    }
    ++initiator;
    ++target;
    ahead.push_back(pair);
  }
  ahead.insert(ahead.end(), rest.begin(), rest.end());
  return ahead;
}

std::vector<const PairHealth*> all_pairs_worst_first(const Summary& summary) {
  std::vector<const PairHealth*> pairs = telling_pairs(summary);
  add_pairs_with({Status::untested, Status::pass}, summary, pairs);
  return pairs;
}

}  // namespace pairqual
