#include "matrix/outcomes/outcomes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/statistics.hpp"

namespace pairqual::diagnosis {
namespace {

// A pair that has failed this often and never passed has a fault, however many others fail.
// Its first failure may still be chance, if the fault came later.
constexpr std::uint64_t failures_beyond_chance = 5;
// More pairs than this that fail just once, or than half of the devices, are a shower of noise.
constexpr std::size_t few_pairs = 6;

// `results` are in the order of the table's cells.
void mark_what_has_a_cause(std::vector<Result>& results, std::size_t devices) {
  bool wavers = false;    // some case both passes and fails on one link
  bool piled_up = false;  // there is more than one sweep
  std::size_t single_failures = 0;
  bool single_among_passes = false;
  for (auto first = results.begin(), end = first; first != results.end(); first = end) {
    Tally link;
    for (Tally cell; end != results.end() && end->link == first->link; ++end) {
      if (end != first && end->workload != std::prev(end)->workload) cell = {};
      for (Tally* tally : {&cell, &link}) ++(end->bad ? tally->failed : tally->passed);
      wavers = wavers || (cell.passed > 0 && cell.failed > 0);
      piled_up = piled_up || (cell.passed > 2 && end->row->attempt->purpose == Purpose::planned);
    }
    single_failures += link.failed == 1 ? 1 : 0;
    single_among_passes = single_among_passes || (link.failed == 1 && link.passed > 0);
    for (Result& result : std::span{first, end}) {
      result.has_cause =
          result.bad &&
          (result.row->attempt->fault == FaultKind::data_mismatch ||
           (link.passed == 0 && link.failed >= failures_beyond_chance && &result != &*first));
    }
  }
  // Chance is an explanation only where it has been seen at work.
  if (wavers || (piled_up && single_among_passes) ||
      single_failures > std::max(few_pairs, devices / 2)) {
    return;
  }
  for (Result& result : results) result.has_cause = result.bad;
}

void put_in_order_of_time(const AttemptTable& table, std::vector<Result>& results) {
  std::vector<std::pair<Timestamp, std::uint32_t>> order;
  order.reserve(results.size());
  for (const Result& result : results) {
    const RunRecord& run = table.runs()[result.row->run].record;
    const std::optional<Timestamp> time = result.row->attempt->time;
    order.emplace_back(time.value_or(run.ended.value_or(run.started.value_or(Timestamp::max()))),
                       order.size());
  }
  std::ranges::sort(order);
  std::vector<Result> sorted;
  sorted.reserve(results.size());
  Tick tick = 0;
  for (std::size_t at = 0; at < order.size(); ++at) {
    if (at > 0 && order[at].first != order[at - 1].first) ++tick;
    sorted.emplace_back(results[order[at].second]).tick = tick;
  }
  results = std::move(sorted);
}

// A command and its sub-cases fail together, and so do the tests of one job.
void share_weights(std::vector<Result>& results) {
  std::map<std::pair<Tick, Link>, std::set<CaseIndex>> cases;
  for (const Result& result : results) {
    if (result.bad) cases[{result.tick, result.link}].insert(result.workload);
  }
  for (Result& result : results) {
    if (result.bad && result.row->attempt->time)
      result.weight = 1 / static_cast<float>(cases[{result.tick, result.link}].size());
  }
}

}  // namespace

Outcomes::Outcomes(const AttemptTable& table, std::vector<Result> results)
    : table_{table}, good_{std::move(results)}, touching_(table.devices().size()) {
  if (!good_.empty()) ticks_ = good_.back().tick + 1;
  std::ranges::copy_if(good_, std::back_inserter(bad_), &Result::bad);
  std::erase_if(good_, [](const Result& result) { return result.bad; });
  for (auto good = good_.begin(), bad = bad_.begin(); good != good_.end() || bad != bad_.end();) {
    const bool good_first = bad == bad_.end() || (good != good_.end() && good->tick < bad->tick);
    const Result& result = good_first ? *good++ : *bad++;
    const Pair pair = result.link.pair;
    touching_[pair.initiator].push_back(&result);
    if (!is_loopback(pair)) touching_[pair.target].push_back(&result);
  }
}

std::set<DeviceIndex> devices_with_own_faults(const AttemptTable& table) {
  std::set<DeviceIndex> devices;
  for (const Row& row : table.rows()) {
    const std::optional<End> end = faulty_end(*row.attempt);
    if (end && row.attempt->has_result()) devices.insert(row.pair[*end]);
  }
  return devices;
}

std::vector<Result> passes_and_failures(const AttemptTable& table, const RowSet& slow,
                                        const RowSet& left_out) {
  std::set<CaseIndex> failing;
  for (const Row& row : table.rows()) {
    if (is_pair_failure(*row.attempt)) failing.insert(row.workload);
  }
  std::vector<Result> results;
  if (failing.empty()) return results;
  results.reserve(table.rows().size());
  for (const Row& row : table.rows()) {
    const bool failed = is_pair_failure(*row.attempt);
    if ((!failed && row.attempt->outcome != Outcome::pass) || left_out.contains(&row)) continue;
    results.push_back({.row = &row,
                       .link = row.link(),
                       .workload = row.workload,
                       .bad = failed || (slow.contains(&row) && failing.contains(row.workload))});
  }
  mark_what_has_a_cause(results, table.devices().size());
  put_in_order_of_time(table, results);
  share_weights(results);
  return results;
}

}  // namespace pairqual::diagnosis
