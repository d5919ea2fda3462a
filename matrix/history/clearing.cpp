#include "matrix/history/clearing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace pairqual::diagnosis {
namespace {

Clearing clearing_in(const AttemptTable& table, const Chronology& order, const Cell& cell,
                     const Row& failure, const MissedLimits& limits) {
  Clearing clearing{&failure};
  for (const Row& row : cell.rows) {
    if (row.attempt->outcome != Outcome::pass || !order.follows(row, failure)) continue;
    if (!is_same_workload({table, failure}, {table, row})) {
      clearing.of_other_workloads += row.attempt->weight;
      clearing.other_workload = &row;
    } else if (limits.met_by({table, row})) {
      clearing.passes += row.attempt->weight;
    } else {
      clearing.outside_limits += row.attempt->weight;
      clearing.outside = &row;
    }
  }
  return clearing;
}

void add_undirected_passes(const AttemptTable& table, const Chronology& order, const Cell& cell,
                           const MissedLimits& limits, Clearing& clearing) {
  const Pair rising = unordered(cell.link.pair);
  const Cell* const undirected = table.find_cell({rising, true}, cell.workload);
  if (undirected == nullptr) return;
  const Clearing later = clearing_in(table, order, *undirected, *clearing.failure, limits);
  if (cell.link.pair == rising && orders_cards_by_direction({table, *clearing.failure})) {
    clearing.passes += later.passes;
    clearing.outside_limits += later.outside_limits;
    clearing.of_other_workloads += later.of_other_workloads;
    if (clearing.outside == nullptr) clearing.outside = later.outside;
    if (clearing.other_workload == nullptr) clearing.other_workload = later.other_workload;
  } else {
    clearing.undirected = later.passes + later.outside_limits + later.of_other_workloads;
  }
}

// A failure with no direction may have been in either, so a pass in each counts as one. An iWARP
// pair that failed to connect has only such passes afterwards.
Clearing clearing_of(const AttemptTable& table, const Chronology& order, const Cell& cell,
                     const Row& failure, const MissedLimits& limits) {
  Clearing clearing = clearing_in(table, order, cell, failure, limits);
  if (!cell.link.undirected) {
    add_undirected_passes(table, order, cell, limits, clearing);
    return clearing;
  }
  const auto passes_on = [&](Pair pair) -> std::uint64_t {
    const Cell* const directed = table.find_cell({pair}, cell.workload);
    return directed == nullptr ? 0 : clearing_in(table, order, *directed, failure, limits).passes;
  };
  clearing.passes += std::min(passes_on(cell.link.pair), passes_on(reversed(cell.link.pair)));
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
                 !uses_other_gpus(failure->attempt, later.first->attempt) &&
                 later.first->attempt->op == failure->attempt->op &&
                 order.is_import(*later.first) == order.is_import(*failure) &&
                 (!order.is_import(*failure) ||
                  later.first->attempt->bytes == failure->attempt->bytes) &&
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

std::string why_it_clears_nothing(const TestedAs& earlier, const TestedAs& later) {
  if (!is_same_workload(earlier, later))
    return "with another workload, which clears nothing: " + workload_difference(earlier, later);
  const MissedLimits limits{earlier};
  const std::string way_out = limits.way_out(later);
  return fmt::format("without meeting {}, which clears nothing{}{}", limits.text(&later),
                     way_out.empty() ? "" : ". ", way_out);
}

std::vector<std::string> clearing_sentences(const AttemptTable& table, const Clearing& clearing) {
  const TestedAs failure{table, *clearing.failure};
  std::vector<std::string> sentences;
  const auto tell = [&](std::uint64_t times, const Row* last) {
    if (last == nullptr) return;
    sentences.push_back(fmt::format("{} has passed {} since {}.", failure.attempt->case_name,
                                    count_of(times, "time"),
                                    why_it_clears_nothing(failure, {table, *last})));
  };
  tell(clearing.outside_limits, clearing.outside);
  tell(clearing.of_other_workloads, clearing.other_workload);
  if (clearing.undirected == 0) return sentences;
  sentences.push_back(fmt::format(
      "{} has passed {} since with no direction, which clears nothing. Repeat it in the direction "
      "that failed.{}",
      failure.attempt->case_name, count_of(clearing.undirected, "time"),
      orders_cards_by_direction(failure)
          ? " If CANN only refused the falling card list, leave that run out with --since."
          : ""));
  return sentences;
}

}  // namespace pairqual::diagnosis
