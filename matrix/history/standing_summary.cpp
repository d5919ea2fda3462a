// Turns the summary of everything that ever happened into that of now.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/history/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// A case that fails today may also have failures that were cleared long ago.
void judge_failures(const AttemptTable& table, const Chronology& order, const FailedCase& failed,
                    std::uint64_t passes_to_clear, Hindsight& hindsight) {
  std::vector<const Row*> results = order.results_of({failed.cell, 1});
  std::ranges::reverse(results);
  std::optional<Standing> excuse;
  if (!fails_check(failed.standing)) excuse = failed.standing;
  std::vector<const Row*> passes;  // since the failure, and before the next
  bool failed_later = false;
  for (const Row* row : results) {
    if (!row_failed(row)) {
      passes.push_back(row);
      continue;
    }
    const TestedAs failure{table, *row};
    const auto clears = [&](const Row* pass) {
      return order.follows(*pass, *row) && is_same_workload(failure, {table, *pass}) &&
             MissedLimits{failure}.met_by({table, *pass});
    };
    std::uint64_t clearing = 0;
    for (std::size_t at = 0; failed_later && at < passes.size() && clearing < passes_to_clear; ++at)
      clearing += clears(passes[at]) ? passes[at]->attempt->weight : 0;
    if (failed_later && clearing >= passes_to_clear)
      excuse = std::max(excuse.value_or(Standing::cleared), Standing::cleared);
    const bool decides = row == failed.clearing.failure && fails_check(failed.standing);
    if (excuse && !decides) hindsight.excused.emplace(row, *excuse);
    if (std::exchange(failed_later, true) && !decides) hindsight.superseded.insert(row);
    passes.clear();
  }
}

// They would make a firm failure look like chance, and are no controls for it. A regression is
// told by the passes before it, so those stay.
void leave_out_passes_of_other_tests(const AttemptTable& table, const Standings& standings,
                                     RowSet& rows) {
  std::map<CaseIndex, std::map<Interned, const Row*>> failing;  // one for each workload
  std::map<const Cell*, const Row*> by_cell;
  for (const LinkStanding& link : standings.links) {
    for (const FailedCase& failed : link.failed) {
      if (link.pair.regression || !fails_check(failed.standing)) continue;
      const Row* const failure = by_cell[failed.cell] = failed.clearing.failure;
      failing[failure->workload].emplace(failure->attempt->workload, failure);
    }
  }
  if (failing.empty()) return;
  for (const Cell& cell : Prefetched{table.cells()}) {
    const auto of_case = failing.find(cell.workload);
    if (of_case == failing.end()) continue;
    const auto own = by_cell.find(&cell);
    for (const Row& row : cell.rows) {
      const auto is_repeated = [&](const auto& entry) {
        const TestedAs failure{table, *entry.second};
        return is_same_workload(failure, {table, row}) &&
               (own == by_cell.end() || MissedLimits{failure}.met_by({table, row}));
      };
      if (row.attempt->outcome == Outcome::pass &&
          !(own != by_cell.end() ? is_repeated(*own)
                                 : std::ranges::any_of(of_case->second, is_repeated))) {
        rows.insert(&row);
      }
    }
  }
}

Hindsight hindsight_of(const AttemptTable& table, const Chronology& order,
                       const Standings& standings, std::uint64_t passes_to_clear) {
  Hindsight hindsight{.left_out = {standings.excused.begin(), standings.excused.end()}};
  for (const LinkStanding& link : standings.links) {
    for (const FailedCase& failed : link.failed)
      judge_failures(table, order, failed, passes_to_clear, hindsight);
  }
  leave_out_passes_of_other_tests(table, standings, hindsight.left_out);
  return hindsight;
}

bool fails_now(std::span<const StoredRun> runs, const Standings& standings) {
  return standings.device_check_fails || !missing_device_findings(runs).empty() ||
         (!standings.links.empty() && fails_check(standings.links.front().pair.standing));
}

// Unless one of its cases has still never passed.
void forget_gaps(PairHealth& pair) {
  const auto unmet = [](const CaseHealth& one) {
    return one.status == Status::incomplete && one.passed == 0;
  };
  if (pair.status == Status::incomplete) {
    if (std::ranges::any_of(pair.cases, unmet)) return;
    pair.status = pair.degraded.empty() ? Status::pass : Status::degraded;
  }
  pair.missing = {};
  for (CaseHealth& one : pair.cases) {
    if (one.status == Status::incomplete && !unmet(one))
      one.status = one.slow ? Status::degraded : Status::pass;
  }
}

void drop_outdated_gaps(Summary& summary, const AttemptTable& table, const Standings& standings,
                        const HistoryGaps& gaps) {
  for (PairHealth& pair : summary.pairs) {
    if (pair.status > Status::incomplete || (pair.passed == 0 && pair.failed == 0) ||
        gaps.links[pair.directed ? 0 : 1].contains(*table.find_pair(pair.initiator, pair.target)))
      continue;
    forget_gaps(pair);
  }
  std::set<std::string_view> still_untested;
  for (std::uint32_t run = 0; run < table.runs().size(); ++run) {
    for (const UntestedDevice& untested : table.runs()[run].record.untested_devices) {
      const auto device = table.find_device(untested.device);
      const Row* const pass = device ? standings.last_pass_of(*device) : nullptr;
      if (pass == nullptr || pass->run <= run) still_untested.insert(untested.device);
    }
  }
  std::erase_if(summary.untested_devices, [&](const UntestedDevice& untested) {
    return !still_untested.contains(untested.device);
  });
}

void note_standings(Summary& summary, const AttemptTable& table, const Standings& standings) {
  for (const LinkStanding& link : standings.links) {
    for (const FailedCase& failed : link.failed) {
      if (CaseHealth* health = health_of(*failed.cell, table, summary))
        health->standing = failed.standing;
    }
  }
}

// A job of two cards has no controls, so its failure alone could have any cause. But if it is on
// the very pair that was at fault before, that cause is far the likeliest.
void recognise_relapse(std::vector<Finding>& findings, const Standings& standings) {
  const auto fails = [](const LinkStanding& link) { return fails_check(link.pair.standing); };
  if (std::ranges::count_if(standings.links, fails) != 1) return;
  const PairHistory& failing = standings.links.front().pair;
  const std::vector<std::string> devices{failing.initiator, failing.target};
  for (Finding& now : findings) {
    if (now.kind != FindingKind::ambiguous || !now.excuse.empty()) continue;
    const auto before = std::ranges::find_if(findings, [&](const Finding& old) {
      const auto is_it = [&](const Candidate& one) {
        return one.kind == old.kind && one.devices == old.devices;
      };
      return (old.kind == FindingKind::path || old.kind == FindingKind::pair) &&
             !old.excuse.empty() && old.severity == Severity::fail && old.devices == devices &&
             std::ranges::any_of(now.candidates, is_it);
    });
    if (before == findings.end()) continue;
    now.kind = before->kind;
    now.devices = before->devices;
    now.summary = fmt::format("{} {}: its fault has come back", name_of(now.kind),
                              join(now.devices, now.kind == FindingKind::path ? " -> " : " <-> "));
    now.next_step = "test each of the two with other devices, to confirm that it is the same fault";
    now.next_command.clear();
    for (const Candidate& other : std::exchange(now.candidates, {})) {
      if (other.kind != now.kind) add_once(now.not_ruled_out, other.summary);
    }
  }
}

}  // namespace

PairHealth* health_of(Link link, const AttemptTable& table, Summary& summary) {
  const auto link_of = [&](const PairHealth& pair) {
    return Link{table.find_pair(pair.initiator, pair.target).value_or(Pair{}), !pair.directed};
  };
  const auto pair = std::ranges::lower_bound(summary.pairs, link, {}, link_of);
  return pair == summary.pairs.end() || link_of(*pair) != link ? nullptr : &*pair;
}

CaseHealth* health_of(const Cell& cell, const AttemptTable& table, Summary& summary) {
  PairHealth* const pair = health_of(cell.link, table, summary);
  if (pair == nullptr) return nullptr;
  const auto case_of = [&](const CaseHealth& one) { return *table.find_case(one.case_name); };
  const auto health = std::ranges::lower_bound(pair->cases, cell.workload, {}, case_of);
  return health == pair->cases.end() || case_of(*health) != cell.workload ? nullptr : &*health;
}

Summary summary_of_now(const AttemptTable& table, const Chronology& order,
                       const Standings& standings, const HistoryGaps& gaps,
                       std::uint64_t passes_to_clear) {
  const std::span<const StoredRun> runs = table.runs();
  if (runs.size() == 1 && !runs[0].record.is_imported() && standings.excused.empty() &&
      standings.issues_met.empty()) {
    Summary summary = summarize(table);
    note_standings(summary, table, standings);
    return summary;
  }
  DiagnosedRuns diagnosed =
      diagnose_runs(table, hindsight_of(table, order, standings, passes_to_clear));
  Summary summary = add_health(std::move(diagnosed), table);
  note_standings(summary, table, standings);
  recognise_relapse(summary.findings, standings);
  drop_outdated_gaps(summary, table, standings, gaps);
  summary.incomplete_reasons.clear();
  if (standings.clean.empty() &&
      std::ranges::none_of(standings.links, [&](const LinkStanding& link) {
        return link.pair.passed > 0 || fails_check(link.pair.standing);
      })) {
    summary.incomplete_reasons.emplace_back(standings.links.empty() ? "nothing was tested"
                                                                    : "nothing has passed");
  }
  if (!gaps.sentences.empty()) {
    summary.incomplete_reasons.emplace_back("some attempts gave no result, and have not run again");
  }
  summary.failures = fails_now(runs, standings) ? 1 : 0;
  summary.decide();
  return summary;
}

}  // namespace pairqual::diagnosis
