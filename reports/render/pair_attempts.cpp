#include "reports/render/pair_attempts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/sorted.hpp"
#include "matrix/outcomes/seen_attempts.hpp"
#include "matrix/records/find_case.hpp"
#include "reports/explain/explain.hpp"
#include "reports/render/pair_findings.hpp"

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

using PairsByPresent = std::array<std::vector<const PairHealth*>, present_count>;

// Without those that pass or are untested.
PairsByPresent unhealthy_by_present(const Summary& summary) {
  PairsByPresent lists;
  for (const PairHealth& pair : summary.pairs) {
    if (pair.status < Status::pass)
      lists.at(static_cast<std::size_t>(present_of(pair))).push_back(&pair);
  }
  return lists;
}

// Lets a few pairs of each finding go ahead of the rest, or of each device if they have none.
class HeadStarts {
 public:
  explicit HeadStarts(const Summary& summary) : findings_{summary} {}

  bool give(const PairHealth& pair) {
    constexpr int each = 2;
    const auto finding = findings_.of(pair);
    int& initiator = by_device_[pair.initiator];
    int& target = by_device_[pair.target];
    const bool owed = finding && by_finding_[{*finding, present_of(pair)}]++ < each;
    if (!owed && std::max(initiator, target) >= each) return false;
    ++initiator;
    ++target;
    return true;
  }

 private:
  PairFindings findings_;
  std::unordered_map<Interned, int> by_device_;
  std::map<std::pair<std::size_t, Present>, int> by_finding_;
};

// How bad each case of a pair is today. With no pair, all are alike.
struct CaseStandings {
  const PairHealth* pair = nullptr;
  const NamePositions* cases = nullptr;

  [[nodiscard]] Standing of(Interned case_name) const {
    const CaseHealth* const health =
        pair == nullptr ? nullptr : find_case(*pair, case_name, *cases);
    return health == nullptr ? Standing::clean : health->standing;
  }
};

bool tells_more(const RunAttempt& one, const RunAttempt& other, CaseStandings standings) {
  const auto rank = [&](const Attempt& attempt) {
    return std::pair{attempt.outcome != Outcome::fail, standings.of(attempt.case_name)};
  };
  const auto own = rank(*one.attempt);
  if (const auto others = rank(*other.attempt); own != others) return own < others;
  // An import holds many jobs, and has no evidence. Once a pair is clear, evidence tells more.
  const bool imported = one.run->record.is_imported();
  if (!fails_check(own.second) && imported != other.run->record.is_imported()) return !imported;
  if (one.run != other.run) return one.run > other.run;
  if (imported && fails_check(own.second) && one.attempt->time != other.attempt->time)
    return one.attempt->time > other.attempt->time;
  return faulted_before(*one.attempt, *other.attempt);
}

const RunAttempt* most_telling_fault(const std::vector<RunAttempt>& attempts,
                                     CaseStandings standings) {
  const RunAttempt* first = nullptr;
  for (const RunAttempt& one : attempts) {
    if (is_fault(*one.attempt) && (first == nullptr || tells_more(one, *first, standings)))
      first = &one;
  }
  return first;
}

}  // namespace

PairAttempts attempts_of(std::span<const PairHealth* const> pairs,
                         std::span<const StoredRun> runs) {
  PairAttempts found;
  found.lists.resize(pairs.size());
  if (pairs.empty()) return found;
  const PairFinder finder{pairs};
  std::size_t total = 0;
  for (const StoredRun& run : runs) total += run.attempts.size();
  SeenAttempts seen{total};
  for (const StoredRun& run : runs) {
    std::size_t next = 0;  // of those that are not folded
    for_each_attempt(run, [&](const Attempt& attempt) {
      const bool folded = next == run.attempts.size() || &attempt != &run.attempts[next];
      if (!folded) ++next;
      const auto index = finder.index_for(attempt);
      if (!index || !(folded || seen.is_new(attempt))) return;
      if (folded) found.unfolded.push_back(std::make_unique<Attempt>(attempt));
      found.lists[*index].push_back({&run, folded ? found.unfolded.back().get() : &attempt});
    });
  }
  for (auto& list : found.lists) {
    std::ranges::stable_sort(list, {}, [](const RunAttempt& one) { return one.attempt->time; });
  }
  return found;
}

const RunAttempt* first_fault_of(const std::vector<RunAttempt>& attempts) {
  return most_telling_fault(attempts, {});
}

const RunAttempt* first_fault_of(const std::vector<RunAttempt>& attempts, const PairHealth& pair,
                                 const NamePositions& cases) {
  return most_telling_fault(attempts, {&pair, &cases});
}

std::vector<const Attempt*> first_faults_of(std::span<const PairHealth* const> pairs,
                                            std::span<const StoredRun> runs,
                                            const NamePositions& cases) {
  const PairFinder finder{pairs};
  std::vector<RunAttempt> firsts(pairs.size());
  for (const StoredRun& run : runs) {
    for (const Attempt& attempt : run.attempts) {
      const auto index = is_fault(attempt) ? finder.index_for(attempt) : std::nullopt;
      if (!index) continue;
      RunAttempt& first = firsts[*index];
      const RunAttempt one{&run, &attempt};
      if (first.attempt == nullptr || tells_more(one, first, {pairs[*index], &cases})) first = one;
    }
  }
  return transformed(firsts, &RunAttempt::attempt);
}

std::string fault_line(const Attempt& attempt) {
  const std::string_view kind = attempt.fault ? name_of(*attempt.fault) : name_of(attempt.outcome);
  if (attempt.reason.starts_with(kind)) return attempt.reason;
  return fmt::format("{}{}{}", kind, attempt.reason.empty() ? "" : ": ", attempt.reason);
}

std::vector<const PairHealth*> telling_pairs(const Summary& summary) {
  const PairsByPresent lists = unhealthy_by_present(summary);
  const auto over = static_cast<std::size_t>(Present::known_issue);
  std::vector<const PairHealth*> pairs;
  for (const auto& part : {std::span<const PairsByPresent::value_type>{lists}.first(over),
                           std::span<const PairsByPresent::value_type>{lists}.subspan(over)}) {
    HeadStarts head_starts{summary};
    std::vector<const PairHealth*> rest;
    for (const auto& list : part) {
      for (const PairHealth* pair : list) (head_starts.give(*pair) ? pairs : rest).push_back(pair);
    }
    pairs.insert(pairs.end(), rest.begin(), rest.end());
  }
  return pairs;
}

std::vector<const PairHealth*> all_pairs_worst_first(const Summary& summary) {
  std::vector<const PairHealth*> pairs = telling_pairs(summary);
  for (const Status status : {Status::untested, Status::pass}) {
    for (const PairHealth& pair : summary.pairs) {
      if (pair.status == status) pairs.push_back(&pair);
    }
  }
  return pairs;
}

}  // namespace pairqual
