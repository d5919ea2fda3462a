#include "matrix/outcomes/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/folded_links.hpp"
#include "matrix/outcomes/latest_figures.hpp"
#include "matrix/outcomes/plan_coverage.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diagnosis {
namespace {

// "3 attempts skipped: REASON", with the commonest reason where there are several.
std::string skips_sentence(std::uint64_t skips,
                           const std::unordered_map<Interned, std::uint64_t>& by_reason) {
  std::string sentence = count_of(skips, "attempt") + " skipped";
  const auto commonest = std::ranges::max_element(by_reason, {}, [](const auto& reason) {
    return std::pair{reason.second, reason.first};
  });
  if (commonest == by_reason.end() || commonest->first.empty()) return sentence;
  if (commonest->second < skips)
    sentence += fmt::format(", {} of them for this reason", commonest->second);
  return sentence + ": " + commonest->first;
}

// Those in which one case was measured.
struct MeasuredWorkloads {
  std::optional<Interned> last;
  bool several = false;

  void note(Interned workload) {
    several = several || (last && last != workload);
    last = workload;
  }
};

bool has_figure(const CaseHealth& health) {
  return health.gbps || health.latency_us;
}

class HealthBuilder {
 public:
  HealthBuilder(const AttemptTable& table, const DegradedReasons& degraded, Summary& summary)
      : table_{table},
        degraded_{degraded},
        summary_{summary},
        audit_{table},
        devices_{table.devices().begin(), table.devices().end()},
        cases_{table.cases().begin(), table.cases().end()} {}

  void build() {
    add_pairs();
    forget_sole_workloads();
    const std::uint64_t devices = table_.devices().size();
    summary_.coverage.possible_pairs = devices * devices - devices;
    summary_.coverage.tested_pairs = tested_pairs();
    count_plan(
        table_, [&](Pair pair) { return std::ranges::binary_search(audit_.unfinished(), pair); },
        summary_);
    add_incomplete_reasons();
  }

 private:
  // Where a pair has only undirected attempts, those are what was left unfinished.
  [[nodiscard]] std::vector<Link> unfinished_links() const {
    const std::vector<Cell>& cells = table_.cells();
    const bool any_undirected =
        std::ranges::any_of(cells, [](const Cell& cell) { return cell.link.undirected; });
    std::vector<Link> links;
    links.reserve(audit_.unfinished().size());
    for (const Pair pair : audit_.unfinished()) {
      const Link undirected{unordered(pair), true};
      const bool only_undirected =
          any_undirected && !table_.has_cells({pair}) && table_.has_cells(undirected);
      links.push_back(only_undirected ? undirected : Link{pair});
    }
    if (any_undirected) sort_unique(links);
    return links;
  }

  // The links that have attempts, merged with the unfinished ones that have none.
  void add_pairs() {
    const std::vector<Link> unfinished = unfinished_links();
    const std::vector<Cell>& all = table_.cells();
    std::size_t links = table_.folded().pairs().size();
    for (std::size_t at = 0; at < all.size(); ++at)
      links += at == 0 || all[at].link != all[at - 1].link ? 1 : 0;
    links += std::ranges::count_if(unfinished, [&](Link one) { return !table_.has_cells(one); });
    summary_.pairs.reserve(links);
    auto open = unfinished.begin();
    table_.for_each_link([&](std::span<const Cell> cells) {
      const Link link = cells.front().link;
      for (; open != unfinished.end() && *open < link; ++open) add_pair(*open, {}, true);
      const bool is_open = open != unfinished.end() && *open == link;
      if (is_open) ++open;
      add_pair(link, cells, is_open);
    });
    for (; open != unfinished.end(); ++open) add_pair(*open, {}, true);
  }

  void forget_sole_workloads() {
    for (PairHealth& pair : summary_.pairs) {
      if (std::ranges::none_of(pair.cases.get(), has_figure)) continue;
      for (CaseHealth& health : pair.cases) {
        if (!workloads_[*table_.find_case(health.case_name)].several) health.workload = {};
      }
    }
  }

  // An undirected result counts for both directions.
  [[nodiscard]] std::uint64_t tested_pairs() const {
    std::uint64_t count = tested_.size();
    for (const Pair pair : tested_undirected_) {
      for (const Pair way : {pair, reversed(pair)}) {
        if (!std::ranges::binary_search(tested_, way)) ++count;
      }
    }
    return count;
  }

  void add_pair(Link link, std::span<const Cell> cells, bool unfinished) {
    PairHealth pair{.initiator = devices_[link.pair.initiator],
                    .target = devices_[link.pair.target],
                    .directed = !link.undirected};
    if (cells.empty()) ++summary_.coverage.untested_pairs;
    if (unfinished && !cells.empty()) pair.status = Status::incomplete;
    std::vector<CaseHealth>& cases = pair.cases.edit();
    cases.reserve(cells.size());
    for (const Cell& cell : cells) {
      CaseHealth& one = cases.emplace_back(case_health(cell));
      if (const auto reasons = degraded_.find(&cell); reasons != degraded_.end()) {
        one.status = std::min(one.status, Status::degraded);
        one.slow = true;
        for (const std::string& reason : reasons->second) pair.degraded.push_back(reason);
      }
      pair.status = std::min(pair.status, one.status);
      pair.passed += one.passed;
      pair.failed += one.failed;
      pair.skipped += one.skipped;
      pair.errors += one.errors;
    }
    if (!cells.empty() && pair.status <= Status::incomplete) pair.missing = missing_of(pair, cells);
    if (pair.passed + pair.failed > 0 && !is_loopback(link.pair)) {
      (link.undirected ? tested_undirected_ : tested_).push_back(link.pair);
    }
    ran_ += pair.passed + pair.failed;
    errors_ += pair.errors;
    share(pair.cases);
    summary_.pairs.push_back(std::move(pair));
  }

  // Where nothing is measured, most pairs have one of a few lists.
  void share(SharedList<CaseHealth>& cases) {
    constexpr std::size_t max_lists = 32;
    if (cases.empty() || std::ranges::any_of(cases.get(), has_figure)) return;
    const auto known = std::ranges::find(lists_, cases.get(), &SharedList<CaseHealth>::get);
    if (known != lists_.end()) {
      cases = SharedList{*known};
      std::rotate(lists_.begin(), known, std::next(known));
      return;
    }
    cases.share();
    if (lists_.size() == max_lists) lists_.pop_back();
    lists_.insert(lists_.begin(), cases);
  }

  [[nodiscard]] Interned missing_of(const PairHealth& pair, std::span<const Cell> cells) const {
    const Link link = cells.front().link;
    std::vector<PlanGap> gaps;
    // As in unfinished_links().
    for (const Pair way : {link.pair, reversed(link.pair)}) {
      if (link.undirected ? table_.has_cells({way}) : way != link.pair) continue;
      for (const PlanGap& gap : audit_.gaps_of(way)) gaps.push_back(gap);
    }
    // No plan knows of an import's skips, nor of errors in retests.
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const CaseIndex workload = cells[index].workload;
      if (pair.cases[index].status == Status::incomplete &&
          !contains(gaps, workload, &PlanGap::workload))
        gaps.push_back({workload});
    }
    return gaps.empty() ? Interned{} : Interned{missing_results(table_, cells, std::move(gaps))};
  }

  CaseHealth case_health(const Cell& cell) {
    CaseHealth health{.case_name = cases_[cell.workload],
                      .variant = table_.variant_of(cell.workload)};
    std::vector<double> gbps;
    std::vector<double> latency;
    std::uint64_t no_result = 0;
    const LatestFigures latest{table_, cell};
    for (const Row& row : cell.rows) {
      const Attempt& attempt = *row.attempt;
      switch (attempt.outcome) {
        case Outcome::pass: health.passed += attempt.weight; break;
        case Outcome::fail: ++health.failed; break;
        case Outcome::skip: ++health.skipped; break;
        case Outcome::not_applicable: health.not_applicable += attempt.weight; break;
        case Outcome::error: ++health.errors; break;
      }
      if (attempt.outcome == Outcome::skip && audit_.is_still_needed(row)) {
        ++no_result;
        ++skip_reasons_[attempt.reason];
      }
      if (has_planned_figure(attempt)) workloads_[cell.workload].note(attempt.workload);
      if (!latest.include(row)) continue;
      health.workload = attempt.workload;
      if (attempt.gbps) gbps.push_back(*attempt.gbps);
      if (attempt.latency) latency.push_back(attempt.latency->p50_us);
    }
    health.gbps = median_of(std::move(gbps));
    health.latency_us = median_of(std::move(latency));
    open_skips_ += no_result;
    if (health.failed > 0) {
      health.status = health.passed > 0 && is_flaky(table_, cell) ? Status::flaky : Status::fail;
    } else if (no_result + health.errors > 0) {
      health.status = Status::incomplete;
    } else if (health.passed > 0) {
      health.status = Status::pass;
    }
    return health;
  }

  void add_incomplete_reasons() {
    std::vector<std::string>& reasons = summary_.incomplete_reasons;
    for (const StoredRun& run : table_.runs()) {
      const RunRecord& record = run.record;
      const std::string name = table_.runs().size() == 1 ? "the run" : "run " + record.id;
      if (record.state != RunState::complete) {
        reasons.push_back(fmt::format("{} did not finish{}{}", name,
                                      record.state_reason.empty() ? "" : ": ",
                                      record.state_reason));
      }
      if (run.damaged) reasons.push_back(name + " is damaged, and attempts may be lost");
      if (!record.untested_devices.empty()) {
        reasons.push_back(fmt::format("{} left {} untested", name,
                                      count_of(record.untested_devices.size(), "device")));
      }
    }
    // A pair's skip or error leaves its slot open too, and is told under its own name.
    if (const std::uint64_t told = open_skips_ + errors_; audit_.open_slots() > told) {
      reasons.push_back(count_of(audit_.open_slots() - told, "planned attempt") +
                        " gave no result");
    }
    for (const Row& check : table_.device_checks()) {
      errors_ += check.attempt->outcome == Outcome::error ? 1 : 0;
      open_skips_ += check.attempt->outcome == Outcome::skip ? 1 : 0;
    }
    if (open_skips_ > 0) reasons.push_back(skips_sentence(open_skips_, skip_reasons_));
    if (errors_ > 0) reasons.push_back(count_of(errors_, "attempt") + " had an environment error");
    if (ran_ == 0) reasons.emplace_back("nothing was tested");
  }

  const AttemptTable& table_;
  const DegradedReasons& degraded_;
  Summary& summary_;
  PlanAudit audit_;
  std::vector<Interned> devices_;
  std::vector<Interned> cases_;
  std::vector<MeasuredWorkloads> workloads_{table_.cases().size()};  // by case
  std::vector<Pair> tested_;                                         // ascending
  std::vector<Pair> tested_undirected_;
  std::vector<SharedList<CaseHealth>> lists_;  // the last used first
  std::unordered_map<Interned, std::uint64_t> skip_reasons_;
  std::uint64_t ran_ = 0;
  std::uint64_t errors_ = 0;
  std::uint64_t open_skips_ = 0;
};

}  // namespace

void count_health(const AttemptTable& table, const DegradedReasons& degraded, Summary& summary) {
  HealthBuilder{table, degraded, summary}.build();
}

}  // namespace pairqual::diagnosis
