#include "matrix/history/course.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diagnosis {
namespace {

// A shorter stretch of passes after a change says no more than an intermittent fault's do.
constexpr std::uint64_t passes_that_show_recovery = 3;
// Without an end to what counts, two stray failures a year apart would ask for years of passes.
constexpr std::uint64_t turns_that_close_a_matter = 100;
constexpr double tolerated_chance = 0.01;

}  // namespace

Course::Course(const AttemptTable& table, const Chronology& order, std::span<const Cell> cells,
               std::uint64_t passes_to_clear, const Changed& changed)
    : results{order.results_of(cells)}, order_{&order} {
  count_results(table);
  const Counted* after = nullptr;
  std::set<CaseIndex> failing;  // since the last recovery
  for (auto from = counted_.cbegin();;) {
    const auto to = std::find_if(from, counted_.cend(), [&](const Counted& one) {
      return row_failed(results[one.position]);
    });
    const Counted* const before = to == counted_.end() ? nullptr : &*to;
    const std::span passes{from, to};
    Interval& interval = intervals.emplace_back(interval_of(passes, after, before, false));
    // The passes of a case that was mended earlier say nothing of one that goes on failing.
    if (after != nullptr && std::ranges::any_of(passes, [&](const Counted& pass) {
          return failing.contains(results[pass.position]->workload);
        })) {
      interval.recovered = interval.passes >= passes_to_clear ||
                           (interval.passes >= passes_that_show_recovery &&
                            changed(*results[after->position], *results[interval.first_pass]));
      // A job with many repetitions can hold a relapse of its own.
      if (!interval.recovered && before != nullptr &&
          before->turn - after->turn > passes_to_clear) {
        interval = interval_of(passes, after, before, true);
        interval.recovered = true;
      }
    }
    if (before == nullptr) return;
    if (interval.recovered) failing.clear();
    failing.insert(results[before->position]->workload);
    if (after != nullptr && before->turn > after->turn) {
      if (interval.recovered) relapsed_at_ = before->position;
      end_streak(before->turn - after->turn - 1, interval.recovered);
    }
    ++failures_;
    after = before;
    from = to + 1;
  }
}

void Course::end_streak(std::uint64_t streak, bool recovered) {
  const bool closes = recovered && streak >= std::max(turns_that_close_a_matter, streak_needed());
  if (recovered && (!closes || failures_ > 1)) ++relapses;
  if (closes) {
    turns_ = {};
    failures_ = 0;
  } else if (recovered || turns_.failed > 0) {
    turns_ += {streak, 1};
  }
}

void Course::count_results(const AttemptTable& table) {
  struct Test {
    const Row* failure = nullptr;  // the latest so far, or else the first
    std::uint64_t last_turn = 0;
  };
  std::map<CaseIndex, Test> tests;
  for (const Row* row : results) {
    if (row_failed(row)) tests.try_emplace(row->workload, Test{row});
  }
  std::uint64_t turn = 0;
  for (std::size_t position = 0; position < results.size(); ++position) {
    const Row& row = *results[position];
    const auto found = tests.find(row.workload);
    if (found == tests.end()) continue;
    Test& test = found->second;
    if (row_failed(&row)) {
      test.failure = &row;
    } else if (const TestedAs failure{table, *test.failure};
               order_->is_future(row) || !is_same_workload(failure, {table, row}) ||
               !MissedLimits{failure}.met_by({table, row})) {
      continue;
    }
    if (counted_.empty() || !order_->same_job(row, *results[counted_.back().position]) ||
        (test.last_turn == turn && row.attempt->purpose == Purpose::planned)) {
      turn += row.attempt->weight;
    }
    test.last_turn = turn;
    counted_.push_back({position, turn});
  }
}

Interval Course::interval_of(std::span<const Counted> passes, const Counted* after,
                             const Counted* before, bool in_any_job) const {
  Interval interval;
  if (after != nullptr) interval.after = after->position;
  if (before != nullptr) interval.before = before->position;
  const auto lies_between = [&](const Row& pass) {
    if (after == nullptr) return order_->follows(*results[before->position], pass);
    return order_->follows(pass, *results[after->position]) &&
           (before == nullptr || !order_->same_job(pass, *results[before->position]));
  };
  std::uint64_t turn = 0;
  for (const Counted& pass : passes) {
    if (!in_any_job && !lies_between(*results[pass.position])) continue;
    if (interval.passes == 0) interval.first_pass = pass.position;
    const std::uint32_t weight = results[pass.position]->attempt->weight;
    interval.passes += weight;
    if (std::exchange(turn, pass.turn) != pass.turn) interval.turns += weight;
    interval.last_pass = pass.position;
  }
  return interval;
}

std::uint64_t Course::streak_needed() const {
  if (turns_.passed == 0) return 0;
  const double passing = static_cast<double>(turns_.passed) / static_cast<double>(turns_.total());
  return static_cast<std::uint64_t>(std::log(tolerated_chance) / std::log(passing)) + 1;
}

std::optional<std::uint64_t> Course::short_streak(const Cell& cell) const {
  const std::uint64_t needed = streak_needed();
  if (needed == 0) return std::nullopt;
  const auto last = std::find_if(counted_.rbegin(), counted_.rend(), [&](const Counted& one) {
    const Row* const row = results[one.position];
    return one.position < relapsed_at_ || (row->workload == cell.workload && row_failed(row));
  });
  if (last->position < relapsed_at_) return std::nullopt;
  std::uint64_t streak = 0;
  std::uint64_t turn = last->turn;
  for (auto next = last.base(); next != counted_.end() && streak < needed; ++next) {
    const Row& row = *results[next->position];
    if (next->turn == turn || row_failed(&row) || !order_->follows(row, *results[last->position]))
      continue;
    turn = next->turn;
    streak += row.attempt->weight;
  }
  return streak < needed ? std::optional{streak} : std::nullopt;
}

}  // namespace pairqual::diagnosis
