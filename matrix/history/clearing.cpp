#include "matrix/history/clearing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diagnosis {
namespace {

Clearing clearing_of(const AttemptTable& table, const Chronology& order, const Cell& cell,
                     const Row& failure, const MissedLimits& limits) {
  Clearing clearing{&failure};
  for (const Row& row : cell.rows) {
    if (row.attempt->outcome != Outcome::pass || !order.follows(row, failure)) continue;
    if (is_same_workload({table, failure}, {table, row})) {
      ++(limits.met_by({table, row}) ? clearing.passes : clearing.outside_limits);
    } else {
      ++clearing.of_other_workloads;
      clearing.other_workload = &row;
    }
  }
  return clearing;
}

}  // namespace

Clearing least_cleared(const AttemptTable& table, const Chronology& order, const Cell& cell) {
  std::vector<const Row*> results = order.results_of({&cell, 1});
  std::ranges::reverse(results);
  // A failure is cleared once a later one is that asks for no less.
  std::vector<std::pair<const Row*, MissedLimits>> counted;
  Clearing least;
  for (const Row* failure : results) {
    if (!row_failed(failure)) continue;
    const MissedLimits limits{{table, *failure}};
    if (std::ranges::any_of(counted, [&](const auto& later) {
          return later.first->attempt->workload == failure->attempt->workload &&
                 later.first->attempt->op == failure->attempt->op &&
                 order.is_import(*later.first) == order.is_import(*failure) &&
                 later.second.include(limits);
        })) {
      continue;
    }
    counted.emplace_back(failure, limits);
    const Clearing own = clearing_of(table, order, cell, *failure, limits);
    const auto rank = [](const Clearing& one) {
      return std::pair{one.passes, one.outside_limits + one.of_other_workloads == 0};
    };
    if (least.failure == nullptr || rank(own) < rank(least)) least = own;
    if (rank(least) == std::pair{std::uint64_t{0}, false}) break;
  }
  return least;
}

std::vector<std::string> clearing_sentences(const AttemptTable& table, const Clearing& clearing) {
  const TestedAs failure{table, *clearing.failure};
  const auto passed = [&](std::uint64_t times) {
    return fmt::format("{} has passed {} since", failure.attempt->case_name,
                       count_of(times, "time"));
  };
  std::vector<std::string> sentences;
  if (clearing.outside_limits > 0) {
    sentences.push_back(fmt::format("{} without meeting {}, which clears nothing.",
                                    passed(clearing.outside_limits), MissedLimits{failure}.text()));
  }
  if (clearing.other_workload != nullptr) {
    sentences.push_back(fmt::format(
        "{} with another workload, which clears nothing: {}.", passed(clearing.of_other_workloads),
        workload_difference(failure, {table, *clearing.other_workload})));
  }
  return sentences;
}

}  // namespace pairqual::diagnosis
