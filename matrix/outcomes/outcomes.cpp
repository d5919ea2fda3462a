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
// With more planned passes in one cell, there was more than one sweep.
constexpr std::uint64_t passes_of_one_sweep = 2;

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
      for (Tally* tally : {&cell, &all})
        (result.bad ? tally->failed : tally->passed) += result.times;
      wavers = wavers || (cell.passed > 0 && cell.failed > 0);
      piled_up = piled_up || (cell.passed > passes_of_one_sweep &&
                              result.row->attempt->purpose == Purpose::planned);
    }
  }

  Tally all;
  bool wavers = false;    // some case both passes and fails
  bool piled_up = false;  // there is more than one sweep
};

// `results` are in the order of the table's cells.
void mark_what_has_a_cause(const AttemptTable& table, std::vector<Result>& results) {
  bool wavers = false;
  bool piled_up = table.folded().fullest_cell() > passes_of_one_sweep;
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
      single_failures > std::max(few_pairs, table.devices().size() / 2)) {
    return;
  }
  for (Result& result : results) result.has_cause = result.bad;
}

// Adds the passes of the folded links.
OrderedResults in_order_of_time(const AttemptTable& table, std::vector<Result> results) {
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
  const FoldedLinks& links = table.folded();
  std::vector<FoldedResult> folded =
      transformed(links.passes_by_time(), [](std::uint32_t pass) { return FoldedResult{pass}; });
  Tick tick = 0;
  std::optional<Timestamp> last;
  const auto tick_of = [&](Timestamp time) {
    if (std::exchange(last, time).value_or(time) != time) ++tick;
    return tick;
  };
  auto next = folded.begin();
  Tick stood_for = 0;  // such passes have moments of their own, right after the run at hand
  for (std::size_t at = 0; at < order.size(); ++at) {
    for (; next != folded.end() && links.time_of(next->pass) < order[at].first; ++next)
      next->tick = tick_of(links.time_of(next->pass));
    if (stood_for > 0 && results[at].row->run != results[at - 1].row->run)
      tick += std::exchange(stood_for, 0);
    stood_for += results[at].times - 1;
    results[at].tick = tick_of(order[at].first);
  }
  for (; next != folded.end(); ++next) next->tick = tick_of(links.time_of(next->pass));
  return {std::move(results), std::move(folded)};
}

bool comes_before(const FoldedLinks& links, FoldedResult folded, const Result& whole) {
  return folded.tick != whole.tick ? folded.tick < whole.tick
                                   : Link{links.pair_of(folded.pass)} < whole.link;
}

// A visit is a row of cases on one link, while its devices do nothing else: the tests of a program,
// or of a job. They fail together.
void share_weights(const AttemptTable& table, OrderedResults& results) {
  struct Visit {
    const Result* last = nullptr;
    std::set<CaseIndex> failed;
    std::vector<Result*> bad;
  };
  std::deque<Visit> visits;  // each begins with a bad result
  std::vector<Visit*> open(table.devices().size());
  auto folded = results.folded.begin();
  for (Result& result : results.whole) {
    for (; folded != results.folded.end() && comes_before(table.folded(), *folded, result);
         ++folded) {
      const Pair other = table.folded().pair_of(folded->pass);
      open[other.initiator] = open[other.target] = nullptr;
    }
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

Outcomes::Outcomes(const AttemptTable& table, OrderedResults results)
    : table_{table}, folded_{table.folded()}, whole_{std::move(results.whole)} {
  if (!whole_.empty()) ticks_ = whole_.back().tick + 1;
  if (!results.folded.empty()) ticks_ = std::max(ticks_, results.folded.back().tick + 1);
  std::ranges::copy_if(whole_, std::back_inserter(bad_), &Result::bad);
  std::erase_if(whole_, [](const Result& result) { return result.bad; });
  for (const Result& good : whole_) further_passes_ += good.times - 1;
  merge_good(results.folded);
  results = {};
  counts_.resize(table.devices().size());
  std::vector<bool> has_bad(counts_.size());
  for_each([&](const Result& result) {
    for (const End end : both_ends) {
      ++counts_[result.link.pair[end]];
      if (result.bad) has_bad[result.link.pair[end]] = true;
    }
  });
  touching_.assign(counts_.size(), ResultList{*this});
  list_touching(has_bad);
}

void Outcomes::merge_good(std::span<const FoldedResult> folded) {
  good_.reserve(whole_.size() + folded.size());
  const auto wholes = static_cast<std::uint32_t>(whole_.size());
  auto next = folded.begin();
  for (std::uint32_t place = 0; place <= wholes; ++place) {
    for (; next != folded.end() && (place == wholes || comes_before(folded_, *next, whole_[place]));
         ++next)
      good_.push_back({wholes + next->pass, next->tick});
    if (place < wholes) good_.push_back({place, whole_[place].tick});
  }
}

void Outcomes::list_touching(const std::vector<bool>& devices) const {
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    if (devices[device]) touching_[device].numbers_.reserve(counts_[device]);
  }
  Result room;
  for (std::size_t good = 0, bad = 0; good < good_.size() || bad < bad_.size();) {
    const bool good_first =
        bad == bad_.size() || (good < good_.size() && good_[good].tick < bad_[bad].tick);
    const auto number = static_cast<std::uint32_t>(good_first ? bad_.size() + good++ : bad++);
    const Pair pair = find(number, room)->link.pair;
    if (devices[pair.initiator]) touching_[pair.initiator].numbers_.push_back(number);
    if (devices[pair.target] && !is_loopback(pair))
      touching_[pair.target].numbers_.push_back(number);
  }
}

const ResultList& Outcomes::touching(DeviceIndex device) const {
  if (has_results(device) && touching_[device].empty())
    list_touching(transformed(touching_, [](const ResultList& list) { return list.empty(); }));
  return touching_[device];
}

const Result* Outcomes::kept_good(std::size_t place) const {
  Result room;
  const Result* const result = find(bad_.size() + place, room);
  if (!result->folded) return result;
  room.row = &folded_.kept_row(pass_of(good_[place]));
  room.folded = false;
  return &kept_.try_emplace(place, room).first->second;
}

std::size_t Outcomes::first_good_from(Tick tick) const {
  return std::ranges::lower_bound(good_, tick, {}, &Good::tick) - good_.begin();
}

ResultList Outcomes::select(std::optional<DeviceIndex> device,
                            const std::function<bool(const Result&)>& wanted) const {
  ResultList list{*this};
  Result room;
  const auto add = [&](std::size_t number) {
    if (wanted(*find(number, room))) list.numbers_.push_back(static_cast<std::uint32_t>(number));
  };
  if (device) {
    std::ranges::for_each(touching(*device).numbers_, add);
    return list;
  }
  for (std::size_t place = 0; place < good_.size(); ++place) add(bad_.size() + place);
  for (std::size_t place = 0; place < bad_.size(); ++place) add(place);
  return list;
}

bool Outcomes::has(const Row& row) const {
  Result room;
  return std::ranges::any_of(touching(row.pair.initiator).numbers_, [&](std::uint32_t number) {
    const Result* const result = find(number, room);
    return result->folded ? folded_.is_row_of(pass_of(good_[number - bad_.size()]), row)
                          : result->row == &row;
  });
}

std::set<DeviceIndex> devices_with_own_faults(const AttemptTable& table) {
  std::set<DeviceIndex> devices;
  for (const Row& row : table.rows()) {
    const std::optional<End> end = faulty_end(*row.attempt);
    if (end && row.attempt->has_result()) devices.insert(row.pair[*end]);
  }
  return devices;
}

OrderedResults passes_and_failures(const AttemptTable& table, const RowSet& slow,
                                   const RowSet& left_out) {
  std::set<CaseIndex> failing;
  for (const Row& row : table.rows()) {
    if (is_pair_failure(*row.attempt)) failing.insert(row.workload);
  }
  if (failing.empty()) return {};
  std::vector<Result> results;
  results.reserve(table.rows().size());
  for (const Row& row : Prefetched{table.rows()}) {
    const bool failed = is_pair_failure(*row.attempt);
    if ((!failed && row.attempt->outcome != Outcome::pass) || left_out.contains(&row)) continue;
    results.push_back({.row = &row,
                       .link = row.link(),
                       .workload = row.workload,
                       .times = row.attempt->weight,
                       .bad = failed || (slow.contains(&row) && failing.contains(row.workload))});
  }
  fold_commands_into_sub_cases(table, results);
  mark_what_has_a_cause(table, results);
  OrderedResults ordered = in_order_of_time(table, std::move(results));
  share_weights(table, ordered);
  return ordered;
}

}  // namespace pairqual::diagnosis
