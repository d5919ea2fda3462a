#include "matrix/speed/degradation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "matrix/speed/faster_variants.hpp"
#include "matrix/topology/cards.hpp"

namespace pairqual::diagnosis {
namespace {

// Retests run one at a time, so a large cluster has only its slowest results confirmed.
constexpr std::size_t max_retested_in_a_role = 16;
constexpr std::size_t max_retested = 512;
// Smaller requests are limited by the message rate, not by the link.
constexpr std::uint64_t smallest_request_to_fill_a_link = 16_KiB;

// Series are alike if all of this is equal.
struct Likeness {
  std::uint32_t run = 0;
  CaseIndex workload = 0;
  bool loopback = false;
  bool within_host = false;
  bool software = false;
  bool may_collide = false;
  double rated_gbps = 0;
  Pair own_link;  // for a pair that is like no other

  auto operator<=>(const Likeness&) const = default;
};

// A SEND goes only as fast as the target posts receives. A sweep has little in flight on purpose.
bool can_fill_a_link(const Row& row) {
  if (!row.attempt->variant.empty() && row.attempt->bytes < 4_MiB) return false;
  return !is_loopback(row.pair) && row.attempt->op != "send" &&
         row.attempt->request_bytes.value_or(UINT64_MAX) >= smallest_request_to_fill_a_link;
}

bool has_figure(const Row& row) {
  const Attempt& attempt = *row.attempt;
  return attempt.outcome == Outcome::pass &&
         (attempt.gbps || attempt.latency || attempt.retransmissions ||
          !attempt.extras->queues.empty());
}

// Leaves out a case that also failed there in that run: the failure says more.
std::vector<Series> measured_series(const AttemptTable& table) {
  const auto failed = [](const Row& row) { return row.attempt->outcome == Outcome::fail; };
  std::vector<Series> all;
  all.reserve(table.runs().size() == 1 ? table.cells().size() : table.rows().size());
  for (const Cell& cell : Prefetched{table.cells()}) {
    if (table.is_load_case(cell.workload)) continue;
    for (auto first = cell.rows.begin(); first != cell.rows.end();) {
      const auto end = std::ranges::upper_bound(first, cell.rows.end(), first->run, {}, &Row::run);
      const std::span<const Row> rows{first, end};
      if (std::ranges::any_of(rows, has_figure) && std::ranges::none_of(rows, failed)) {
        all.push_back({&cell, rows});
      }
      first = end;
    }
  }
  return all;
}

// `row` is the first of its series with a figure.
Likeness likeness_of(const AttemptTable& table, const Row& row, const PairLimits& limits) {
  // The cards of one host have links of several kinds, and which pair has which is not known.
  const RunRecord& run = table.runs()[row.run].record;
  const bool has_no_like =
      copies_between_cards(run) && !run.settings.contains("degraded-of-median");
  return {
      row.run,         row.workload,       is_loopback(row.pair), table.within_host(row.pair),
      limits.software, limits.may_collide, limits.rated_gbps,     has_no_like ? row.pair : Pair{}};
}

// Visits the likeness and the first pass of each folded cell that counted its retransmissions.
void for_each_lossless(const AttemptTable& table, const ListedPorts& ports, const auto& visit) {
  const FoldedLinks& folded = table.folded();
  UnfoldedLink link;
  for (std::size_t place = 0; place < folded.pairs().size(); ++place) {
    folded.unfold(place, link);
    for (const Cell& cell : link.cells) {
      const auto row = std::ranges::find_if(cell.rows, has_figure);
      if (row != cell.rows.end())
        visit(likeness_of(table, *row, ports.limits_of(*row)),
              link.passes[cell.rows.data() - link.rows.data()]);
    }
  }
}

// Gives the likenesses of the folded cells that are fine.
std::set<Likeness> judge(const AttemptTable& table, const ListedPorts& ports,
                         std::vector<Series>& all) {
  struct Like {
    std::vector<Series*> series;
    std::size_t lossless = 0;
    PairLimits ports;
    std::vector<const Ceiling*> ceilings;
  };
  if (all.empty()) return {};
  std::map<Likeness, Like> groups;
  for (Series& series : all) {
    const Row& row = *std::ranges::find_if(series.rows, has_figure);
    const PairLimits limits = ports.limits_of(row);
    Like& like = groups[likeness_of(table, row, limits)];
    like.series.push_back(&series);
    like.ports = limits;
    like.ceilings.push_back(can_fill_a_link(row) ? limits.ceiling : nullptr);
  }
  for_each_lossless(table, ports, [&](const Likeness& likeness, std::uint32_t /*pass*/) {
    ++groups[likeness].lossless;
  });
  std::set<Likeness> fine;
  for (const auto& [likeness, like] : groups) {
    for (Series* series : like.series)
      series->has_peers = like.series.size() + like.lossless > fewest_like_pairs;
    const RunRecord& run = table.runs()[likeness.run].record;
    if (judge_like_series(like.series, like.lossless, like.ports, like.ceilings, run) &&
        like.lossless > 0)
      fine.insert(likeness);
  }
  for (const auto [series, faster] : faster_variants(table, all)) {
    judge_variant(*series, *faster, table.runs()[series->rows.front().run].record.degradation);
    // It is the measure, so it counts for its link.
    faster->reading = std::min(faster->reading, Reading::fine);
  }
  return fine;
}

bool is_timed(const Series& series) {
  return series.rows.front().attempt->gbps.has_value();
}

// Loss shows in every heavy case, and one of them for each way of the data is enough to confirm it.
std::pair<Link, bool> data_path(const Series& series) {
  return {series.cell->link, series.rows.front().attempt->op == "get"};
}

// The unconfirmed series that are worth a retest, the worst first.
std::vector<const Series*> series_to_retest(const std::vector<Series>& all) {
  // What is under way goes on, and a timed case costs the least.
  std::vector<std::tuple<bool, bool, double, const Series*>> unconfirmed_series;
  bool any_only_lossy = false;
  for (const Series& series : all) {
    if (series.reading != Reading::unconfirmed) continue;
    unconfirmed_series.emplace_back(series.follow_ups() == 0, !is_timed(series), series.of_limit,
                                    &series);
    any_only_lossy = any_only_lossy || series.only_lossy;
  }
  std::ranges::sort(unconfirmed_series);
  std::set<std::pair<Link, bool>> covered;
  for (const Series& series : all) {
    const bool slow = series.reading == Reading::unconfirmed && !series.only_lossy;
    if (any_only_lossy && (slow || series.reading == Reading::degraded)) {
      covered.insert(data_path(series));
    }
  }
  std::vector<const Series*> chosen;
  for (const auto& unconfirmed : unconfirmed_series) {
    const Series* series = std::get<const Series*>(unconfirmed);
    if (!series->only_lossy || covered.insert(data_path(*series)).second) chosen.push_back(series);
  }
  return chosen;
}

// Counts the series that have been retested, in all and by device, role and case.
class RetestBudget {
 public:
  explicit RetestBudget(const std::vector<Series>& all) {
    for (const Series& series : all) {
      if (series.follow_ups() > 0) spend(series);
    }
  }

  bool admit(const Series& series) {
    if (series.follow_ups() > 0) return true;
    const auto exhausted = [&](End end) { return in_role(series, end) >= max_retested_in_a_role; };
    if (total_ >= max_retested || std::ranges::any_of(both_ends, exhausted)) return false;
    spend(series);
    return true;
  }

 private:
  std::size_t& in_role(const Series& series, End end) {
    return by_role_[{series.cell->link.pair[end], end, series.cell->workload}];
  }
  void spend(const Series& series) {
    ++total_;
    for (const End end : both_ends) ++in_role(series, end);
  }

  std::size_t total_ = 0;
  std::map<std::tuple<DeviceIndex, End, CaseIndex>, std::size_t> by_role_;
};

void plan_lone_runs(const std::vector<Series>& all, Degradation& result) {
  const std::vector<const Series*> unconfirmed_series = series_to_retest(all);
  result.unconfirmed = unconfirmed_series.size();
  if (unconfirmed_series.empty()) return;
  RetestBudget budget{all};
  std::map<const Series*, std::uint32_t> wanted;
  for (const Series* series : unconfirmed_series) {
    if (!series->can_retest() || !budget.admit(*series)) continue;
    wanted[series] = std::max(wanted[series], series->wanted_alone);
    // Variants run one after the other, so the pair may have slowed down between the two.
    const Series* const faster = series->faster_variant;
    if (faster != nullptr && faster->follow_ups() == 0)
      wanted[faster] = std::max(wanted[faster], faster->times_alone() + 1);
  }
  if (wanted.empty()) return;
  for (const Series& series : all) {
    if (series.wanted_as_baseline == 0) continue;
    wanted[&series] = std::max(wanted[&series], series.wanted_as_baseline);
  }
  // The tries of a series are spread over the wave, so that one busy moment cannot spoil them all.
  for (std::uint32_t turn = 1; !wanted.empty(); ++turn) {
    std::erase_if(wanted,
                  [&](const auto& want) { return want.first->times_alone() + turn > want.second; });
    for (const auto& want : wanted) {
      const Row& row = want.first->rows.front();
      const bool unconfirmed = want.first->reading == Reading::unconfirmed;
      result.lone_runs.push_back(
          {row.pair, row.workload, unconfirmed ? Purpose::retest : Purpose::control});
    }
  }
}

// Returns whether it has such a port.
bool put_down_to_weak_ports(const ListedPorts& ports, const Series& series, Degradation& result) {
  const Row& row = series.rows.front();
  bool any = false;
  for (const End end : both_ends) {
    if (ports.shortfalls_at(row, end).empty()) continue;
    result.slow_at_weak_ports[row.pair[end]].push_back(series.cell);
    any = true;
  }
  return any;
}

// A cell is degraded if any run found it so, and then its latest such run gives the reasons.
void collect_results(const ListedPorts& ports, const std::vector<Series>& all,
                     Degradation& result) {
  std::set<const Cell*> unexplained;
  for (const Series& series : all) {
    if (series.reading != Reading::degraded) continue;
    result.figures[series.cell] = series.reasons.get();
    for (const Row& row : series.rows) result.slow.insert(&row);
    if (!put_down_to_weak_ports(ports, series, result)) unexplained.insert(series.cell);
  }
  result.reasons = result.figures;
  if (unexplained.empty()) return;
  const Cell* last = nullptr;
  for (const Series& series : all) {
    if (series.reading != Reading::degraded && series.reading != Reading::fine) continue;
    if (std::exchange(last, series.cell) == series.cell) continue;
    const bool bad = unexplained.contains(series.cell);
    if (!bad && result.figures.contains(series.cell)) continue;
    // Retests have confirmed it, so it counts for more than one attempt would.
    result.results.whole.insert(result.results.whole.end(), bad ? 3 : 1,
                                {.row = &series.rows.front(),
                                 .link = series.cell->link,
                                 .workload = series.cell->workload,
                                 .bad = bad,
                                 .has_cause = bad});
  }
}

// Each link of a weak port is degraded, in the first case that passed there.
void mark_weak_links(const AttemptTable& table, const ListedPorts& ports, Degradation& result) {
  if (ports.weak().empty()) return;
  std::set<std::pair<Link, DeviceIndex>> marked;
  table.for_each_row([&](const Row& row) {
    if (row.attempt->outcome != Outcome::pass) return;
    for (const End end : both_ends) {
      const std::span<const Shortfall> shortfalls = ports.shortfalls_at(row, end);
      if (shortfalls.empty() || !marked.emplace(row.link(), row.pair[end]).second) continue;
      result.reasons[table.find_cell(row.link(), row.workload)].push_back(
          fmt::format("{}: {}", table.device(row.pair[end]), shortfalls.front().text));
    }
  });
}

void collect_flaps(const AttemptTable& table, Degradation& result) {
  for (const Cell& cell : Prefetched{table.cells()}) {
    for (const Row& row : cell.rows) {
      if (!row.attempt->extras->link_flaps.empty()) result.flaps.push_back(&row);
      for (const End end : row.attempt->extras->link_flaps) {
        add_once(result.reasons[&cell],
                 fmt::format("{}: the link of {} went down during the attempt",
                             row.attempt->case_name, table.device(row.pair[end])));
      }
    }
  }
}

}  // namespace

std::vector<Series> judged_series(const AttemptTable& table) {
  std::vector<Series> all = measured_series(table);
  judge(table, ListedPorts{table}, all);
  return all;
}

Degradation find_degradation(const AttemptTable& table) {
  const ListedPorts ports{table};
  std::vector<Series> all = measured_series(table);
  const std::set<Likeness> fine = judge(table, ports, all);
  Degradation result{.weak_ports = ports.weak()};
  plan_lone_runs(all, result);
  collect_results(ports, all, result);
  if (!result.results.whole.empty()) {
    for_each_lossless(table, ports, [&](const Likeness& likeness, std::uint32_t pass) {
      if (fine.contains(likeness)) result.results.folded.push_back({pass});
    });
  }
  mark_weak_links(table, ports, result);
  collect_flaps(table, result);
  return result;
}

}  // namespace pairqual::diagnosis
