#include "matrix/outcomes/outcomes.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/sorted.hpp"
#include "base/statistics.hpp"

namespace pairqual::diagnosis {
namespace {

// A pair that has failed this often and never passed has a fault, however many others fail.
// Its first failure may still be chance, if the fault came later.
constexpr std::uint64_t failures_beyond_chance = 5;
// More pairs than this that fail just once, or than half of the devices, are a shower of noise.
constexpr std::size_t few_pairs = 6;

// A command's own result only repeats those of its sub-cases, and fails more often than any of
// them. It is news only where the command also fails with no sub-case to blame.
void fold_commands_into_sub_cases(const AttemptTable& table, std::vector<Result>& results) {
  using Start = std::tuple<std::uint32_t, Link, std::optional<Timestamp>, bool>;
  const auto start_of = [](const Result& one) {
    return Start{one.row->run, one.link, one.row->attempt->time, one.bad};
  };
  std::vector<Result*> parts;
  std::map<Start, const Row*> wholes;
  for (Result& result : results) {
    const Row& row = *result.row;
    if (contains(table.cases()[row.workload], '/') && contains(row.attempt->id.str(), '.')) {
      parts.push_back(&result);
      wholes[start_of(result)];
    }
  }
  if (parts.empty()) return;
  std::set<CaseIndex> fail_alone;
  for (const Result& result : results) {
    const auto whole = wholes.find(start_of(result));
    if (whole == wholes.end() && result.bad) fail_alone.insert(result.workload);
    if (whole != wholes.end() && !contains(result.row->attempt->id.str(), '.'))
      whole->second = result.row;
  }
  RowSet folded;
  for (Result* part : parts) {
    const Row* const whole = wholes[start_of(*part)];
    if (whole != nullptr && (part->bad || !fail_alone.contains(whole->workload)) &&
        table.runs()[whole->run].record.made_by("exec"))
      folded.insert(part->whole = whole);
  }
  std::erase_if(results, [&](const Result& result) { return folded.contains(result.row); });
}

// What the results of one link show of chance.
struct LinkTally {
  // They are in the order of the table's cells.
  explicit LinkTally(std::span<const Result> results) {
    Tally cell;
    CaseIndex workload = 0;
    for (const Result& result : results) {
      if (std::exchange(workload, result.workload) != result.workload) cell = {};
      for (Tally* tally : {&cell, &all}) ++(result.bad ? tally->failed : tally->passed);
      wavers = wavers || (cell.passed > 0 && cell.failed > 0);
      piled_up = piled_up || (cell.passed > 2 && result.row->attempt->purpose == Purpose::planned);
    }
  }

  Tally all;
  bool wavers = false;    // some case both passes and fails
  bool piled_up = false;  // there is more than one sweep
};

// `results` are in the order of the table's cells.
void mark_what_has_a_cause(std::vector<Result>& results, std::size_t devices) {
  bool wavers = false;
  bool piled_up = false;
  std::size_t single_failures = 0;
  bool single_among_passes = false;
  for (auto first = results.begin(), end = first; first != results.end(); first = end) {
    end = std::find_if(first, results.end(),
                       [&](const Result& one) { return one.link != first->link; });
    const LinkTally link{{first, end}};
    wavers = wavers || link.wavers;
    piled_up = piled_up || link.piled_up;
    single_failures += link.all.failed == 1 ? 1 : 0;
    single_among_passes = single_among_passes || (link.all.failed == 1 && link.all.passed > 0);
    const bool never_passes = link.all.passed == 0 && link.all.failed >= failures_beyond_chance;
    for (Result& result : std::span{first, end}) {
      result.has_cause = result.bad && (result.row->attempt->fault == FaultKind::data_mismatch ||
                                        (never_passes && &result != &*first));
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
  // In place, one cycle of the order at a time: a copy would be the peak of a report's memory.
  for (std::uint32_t start = 0; start < order.size(); ++start) {
    const Result first = results[start];
    std::uint32_t at = start;
    while (order[at].second != start) {
      results[at] = results[order[at].second];
      const std::uint32_t next = std::exchange(order[at].second, at);
      at = next;
    }
    results[at] = first;
    order[at].second = at;
  }
  Tick tick = 0;
  for (std::size_t at = 0; at < order.size(); ++at) {
    if (at > 0 && order[at].first != order[at - 1].first) ++tick;
    results[at].tick = tick;
  }
}

// A visit is a row of cases on one link, while its devices do nothing else: the tests of a program,
// or of a job. They fail together.
void share_weights(std::vector<Result>& results, std::size_t devices) {
  struct Visit {
    const Result* last = nullptr;
    std::set<CaseIndex> failed;
    std::vector<Result*> bad;
  };
  std::deque<Visit> visits;  // each begins with a bad result
  std::vector<Visit*> open(devices);
  for (Result& result : results) {
    const Pair pair = result.link.pair;
    Visit* visit = open[pair.initiator];
    const bool goes_on =
        visit != nullptr && visit == open[pair.target] && visit->last->link == result.link &&
        (visit->last->tick == result.tick ||
         (visit->last->row->run == result.row->run && !visit->failed.contains(result.workload)));
    if (!goes_on) visit = result.bad ? &visits.emplace_back() : nullptr;
    open[pair.initiator] = open[pair.target] = visit;
    if (visit != nullptr) visit->last = &result;
    if (!result.bad) continue;
    visit->failed.insert(result.workload);
    visit->bad.push_back(&result);
  }
  for (const Visit& visit : visits) {
    for (Result* bad : visit.bad) bad->weight = 1 / static_cast<float>(visit.failed.size());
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
  fold_commands_into_sub_cases(table, results);
  mark_what_has_a_cause(results, table.devices().size());
  put_in_order_of_time(table, results);
  share_weights(results, table.devices().size());
  return results;
}

}  // namespace pairqual::diagnosis
