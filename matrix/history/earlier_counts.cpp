#include "matrix/history/earlier_counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/records/find_case.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual {
namespace {

// Reports add up a pair's four counts in 32 bits.
constexpr std::uint32_t max_pair_count = 1'000'000'000;

void add_up_to_limit(std::uint64_t& count, std::uint64_t more) {
  count += std::min(more, UINT64_MAX - count);
}

// A pair's count stays the sum of its cases' counts.
void add_up_to_limit(std::uint32_t& of_case, std::uint32_t& of_pair, std::uint64_t more) {
  const auto added = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(more, max_pair_count - std::min(of_pair, max_pair_count)));
  of_case += added;
  of_pair += added;
}

std::optional<Timestamp> earlier_of(std::optional<Timestamp> one, std::optional<Timestamp> other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

using PairKey = std::tuple<std::string_view, std::string_view, bool>;

PairKey pair_key(const auto& pair) {
  const auto text = [](const std::string& name) { return std::string_view{name}; };
  PairKey key{text(pair.initiator), text(pair.target), pair.directed};
  if (!pair.directed && std::get<0>(key) > std::get<1>(key))
    std::swap(std::get<0>(key), std::get<1>(key));
  return key;
}

PairHistory new_entry(const PairHealth& pair, Standing standing) {
  return {.initiator = pair.initiator,
          .target = pair.target,
          .directed = pair.directed,
          .standing = standing,
          .passed = pair.passed,
          .failed = pair.failed};
}

// Of a lone run, in which every failure stands. Its summary has no times.
History history_of_lone_run(Summary& summary) {
  History history{.runs = 1, .passes_to_clear = HistoryOptions{}.passes_to_clear};
  for (PairHealth& pair : summary.pairs) {
    for (CaseHealth& one : pair.cases) {
      history.attempts += one.passed + one.failed + one.skipped + one.errors + one.not_applicable;
      if (one.failed > 0) one.standing = Standing::failing;
    }
    if (pair.failed > 0) {
      history.pairs.push_back(new_entry(pair, Standing::failing));
      history.pairs.back().headline =
          fmt::format("{} is failing: {} of {} failed.", pair_name(pair), pair.failed,
                      count_of(pair.passed + pair.failed, "attempt"));
    } else if (pair.passed > 0) {
      history.clean_pairs.push_back({pair.initiator, pair.target, pair.directed, pair.passed});
    }
  }
  return history;
}

// What the counts have added to one pair.
struct AddedCounts {
  const PairHealth* pair = nullptr;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::optional<Timestamp> first_failure;
  std::optional<Timestamp> last_failure;
  std::uint64_t passes_since = UINT64_MAX;  // the fewest of any case that failed
};

// An old pass must not stand for a test of today, so a case with no result gets nothing.
void add_to_case(const CaseCounts& counts, const NamePositions& cases, PairHealth& pair,
                 AddedCounts& added) {
  CaseHealth* const one = find_case(pair, counts.case_name, cases);
  if (one == nullptr || one->passed + one->failed == 0) return;
  if (counts.failed > 0) {
    added.passes_since = std::min<std::uint64_t>(added.passes_since, one->passed);
    added.first_failure = earlier_of(added.first_failure, counts.first_failure);
    added.last_failure = std::max(added.last_failure, counts.last_failure);
    if (one->failed == 0) one->standing = Standing::cleared;
    one->status = std::min(one->status, Status::flaky);
    pair.status = std::min(pair.status, Status::flaky);
  }
  added.pair = &pair;
  add_up_to_limit(added.passed, counts.passed);
  add_up_to_limit(added.failed, counts.failed);
  add_up_to_limit(one->passed, pair.passed, counts.passed);
  add_up_to_limit(one->failed, pair.failed, counts.failed);
  add_up_to_limit(one->skipped, pair.skipped, counts.skipped);
  add_up_to_limit(one->errors, pair.errors, counts.errors);
  std::uint32_t alone = one->not_applicable;
  add_up_to_limit(one->not_applicable, alone, counts.not_applicable);
}

void add_to_entry(const AddedCounts& added, PairHistory& entry) {
  add_up_to_limit(entry.passed, added.passed);
  add_up_to_limit(entry.failed, added.failed);
  entry.first_failure = earlier_of(entry.first_failure, added.first_failure);
  entry.last_failure = std::max(entry.last_failure, added.last_failure);
  if (added.passed + added.failed == 0) return;
  entry.story.push_back(
      fmt::format("In earlier rounds, of which only the counts are used, {} of {} failed{}{}.",
                  grouped(added.failed), count_of(added.passed + added.failed, "attempt"),
                  diagnosis::time_phrase("from", added.first_failure),
                  diagnosis::time_phrase("to", added.last_failure)));
}

PairHistory cleared_entry(const CleanPair& clean, const AddedCounts& added) {
  PairHistory entry = new_entry(*added.pair, Standing::cleared);
  entry.passed = clean.passed;
  entry.failed = 0;
  entry.last_pass = clean.last_pass;
  entry.passes_in_a_row = added.passes_since;
  entry.headline = fmt::format(
      "{} is passing again, cause not confirmed: it failed only in "
      "earlier rounds.",
      pair_name(*added.pair));
  add_to_entry(added, entry);
  return entry;
}

void add_to_history(const std::map<PairKey, AddedCounts>& all, History& history) {
  const auto added_to = [&](const auto& pair) -> const AddedCounts* {
    const auto found = all.find(pair_key(pair));
    return found == all.end() || found->second.pair == nullptr ? nullptr : &found->second;
  };
  for (PairHistory& entry : history.pairs) {
    if (const AddedCounts* added = added_to(entry)) add_to_entry(*added, entry);
  }
  std::vector<CleanPair> still_clean;
  for (CleanPair& clean : history.clean_pairs) {
    const AddedCounts* added = added_to(clean);
    if (added != nullptr && added->failed > 0) {
      history.pairs.push_back(cleared_entry(clean, *added));
      continue;
    }
    if (added != nullptr) clean.passed = added->pair->passed;
    still_clean.push_back(clean);
  }
  history.clean_pairs = std::move(still_clean);
  std::ranges::stable_sort(history.pairs, {}, [](const PairHistory& pair) {
    return std::pair{pair.standing, UINT64_MAX - pair.failed};
  });
}

}  // namespace

void add_earlier_counts(Summary& summary, const RoundCounts& counts) {
  if (counts.runs == 0 || counts.synthetic != summary.synthetic) return;
  History& history =
      summary.history ? *summary.history : summary.history.emplace(history_of_lone_run(summary));
  std::map<PairKey, PairHealth*> pairs;
  for (PairHealth& pair : summary.pairs) pairs.emplace(pair_key(pair), &pair);
  const NamePositions cases{summary.cases};
  std::map<PairKey, AddedCounts> added;
  for (const CaseCounts& one : counts.cases) {
    if (const auto pair = pairs.find(pair_key(one)); pair != pairs.end())
      add_to_case(one, cases, *pair->second, added[pair->first]);
  }
  add_to_history(added, history);
  add_up_to_limit(history.runs, counts.runs);
  add_up_to_limit(history.attempts, counts.attempts);
  history.first = earlier_of(history.first, counts.first);
  // A lone run's own last time is not known here, and lies after these.
  if (history.last) history.last = std::max(history.last, counts.last);
  history.summary = diagnosis::history_headline(history);
}

}  // namespace pairqual
