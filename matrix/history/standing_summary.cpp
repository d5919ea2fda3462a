// Turns the summary of everything that ever happened into that of now.
#include <algorithm>
#include <utility>

#include "matrix/findings/missing_devices.hpp"
#include "matrix/findings/summarize.hpp"
#include "matrix/history/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// Hides attempts from the diagnosis for as long as it lives. A history is too large to copy.
class HiddenAttempts {
 public:
  HiddenAttempts(std::span<StoredRun> runs, std::span<const Row* const> rows) {
    hidden_.reserve(rows.size());
    for (const Row* row : rows) {
      std::vector<Attempt>& attempts = runs[row->run].attempts;
      Attempt& attempt = attempts[row->attempt - attempts.data()];
      hidden_.emplace_back(&attempt, std::exchange(attempt.outcome, Outcome::not_applicable));
    }
  }
  HiddenAttempts(const HiddenAttempts&) = delete;
  HiddenAttempts& operator=(const HiddenAttempts&) = delete;
  ~HiddenAttempts() {
    for (const auto& [attempt, outcome] : hidden_) attempt->outcome = outcome;
  }

 private:
  std::vector<std::pair<Attempt*, Outcome>> hidden_;
};

bool names_a_cause(const Finding& finding) {
  return finding.severity == Severity::fail && finding.kind != FindingKind::ambiguous;
}

// The failed cases that lie within what a finding names.
std::vector<const FailedCase*> failures_under(const Finding& finding, const AttemptTable& table,
                                              const Standings& standings) {
  const std::set<std::string_view> devices{finding.devices.begin(), finding.devices.end()};
  const std::set<std::string_view> cases{finding.cases.begin(), finding.cases.end()};
  const bool needs_both = finding.kind == FindingKind::path || finding.kind == FindingKind::pair ||
                          (finding.kind == FindingKind::ambiguous && devices.size() > 1);
  std::vector<const FailedCase*> found;
  for (const LinkStanding& link : standings.links) {
    const PairHistory& pair = link.pair;
    const std::size_t ends = devices.count(pair.initiator) + devices.count(pair.target);
    if (!devices.empty() && ends < (needs_both ? 2 : 1)) continue;
    if (finding.kind == FindingKind::path && pair.directed &&
        pair.initiator != finding.devices[0]) {
      continue;
    }
    for (const FailedCase& failed : link.failed) {
      if (cases.contains(table.cases()[failed.cell->workload])) {
        found.push_back(&failed);
      }
    }
  }
  return found;
}

// Empty if every one of them still counts.
std::string excuse_for(const std::vector<const FailedCase*>& failures) {
  std::set<Standing> met;
  for (const FailedCase* failed : failures) met.insert(failed->standing);
  if (met.empty() || fails_check(*met.rbegin())) return {};
  if (fails_check(*met.begin())) return "partly cleared or tracked";
  if (*met.begin() == Standing::known_issue) return "known issue";
  return *met.begin() == Standing::cleared ? "passing again" : "replaced";
}

// The causes of now come from a diagnosis of their own, or an old dead device would mask a new bad
// path. Cleared failures that no cause explains stay in it: they are the background rate, and
// without them a healthy pair's bad luck would look significant.
class FindingsOfNow {
 public:
  FindingsOfNow(const AttemptTable& table, const Standings& standings)
      : table_{table}, standings_{standings} {}

  std::vector<Finding> from(std::vector<Finding> past, std::span<StoredRun> runs) {
    const std::vector<const Row*> rows = choose_hidden(past);
    if (rows.empty()) return excused(std::move(past));
    const HiddenAttempts hidden{runs, rows};
    std::vector<Finding> findings = excused(diagnose_runs(table_).summary.findings);
    std::set<std::pair<FindingKind, std::vector<std::string>>> current;
    for (const Finding& finding : findings) {
      if (finding.severity == Severity::fail) current.emplace(finding.kind, finding.devices);
    }
    for (Finding& old : past) {
      // The passes that showed it may be hidden.
      if (old.severity == Severity::degraded &&
          std::ranges::none_of(findings, [&](const Finding& one) {
            return one.severity == old.severity && one.devices == old.devices;
          })) {
        findings.push_back(old);
      }
      if (old.severity != Severity::fail || current.contains({old.kind, old.devices})) continue;
      old.excuse = excuse_for(failures_under(old, table_, standings_));
      if (!old.excuse.empty()) findings.push_back(std::move(old));
    }
    return findings;
  }

 private:
  [[nodiscard]] std::set<const FailedCase*> explained_by(
      const std::vector<Finding>& findings) const {
    std::set<const FailedCase*> explained;
    for (const Finding& finding : findings) {
      if (!names_a_cause(finding)) continue;
      const std::vector<const FailedCase*> own = failures_under(finding, table_, standings_);
      explained.insert(own.begin(), own.end());
    }
    return explained;
  }

  std::vector<const Row*> choose_hidden(const std::vector<Finding>& past) {
    const std::set<const FailedCase*> explained = explained_by(past);
    std::vector<const Row*> rows = standings_.excused;
    for (const LinkStanding& link : standings_.links) {
      for (const FailedCase& failed : link.failed) {
        if (fails_check(failed.standing)) continue;
        if (failed.standing == Standing::cleared && !explained.contains(&failed)) continue;
        hidden_.insert(&failed);
        for (const Row& row : failed.cell->rows) {
          if (row_failed(&row)) rows.push_back(&row);
        }
      }
    }
    hide_passes_of_other_tests(rows);
    return rows;
  }

  // They would make a firm failure look like chance, and are no controls for it. A regression is
  // told by the passes before it, so those stay.
  void hide_passes_of_other_tests(std::vector<const Row*>& rows) const {
    std::map<CaseIndex, std::map<Interned, const Row*>> failing;  // one for each workload
    std::map<const Cell*, const Row*> by_cell;
    for (const LinkStanding& link : standings_.links) {
      for (const FailedCase& failed : link.failed) {
        if (link.pair.regression || !fails_check(failed.standing)) continue;
        const Row* const failure = by_cell[failed.cell] = failed.clearing.failure;
        failing[failure->workload].emplace(failure->attempt->workload, failure);
      }
    }
    if (failing.empty()) return;
    for (const Cell& cell : table_.cells()) {
      const auto of_case = failing.find(cell.workload);
      if (of_case == failing.end()) continue;
      const auto own = by_cell.find(&cell);
      for (const Row& row : cell.rows) {
        const auto is_repeated = [&](const auto& entry) {
          const TestedAs failure{table_, *entry.second};
          return is_same_workload(failure, {table_, row}) &&
                 (own == by_cell.end() || MissedLimits{failure}.met_by({table_, row}));
        };
        if (row.attempt->outcome == Outcome::pass &&
            !(own != by_cell.end() ? is_repeated(*own)
                                   : std::ranges::any_of(of_case->second, is_repeated))) {
          rows.push_back(&row);
        }
      }
    }
  }

  // Marks those in which every failure is cleared, and puts them last.
  [[nodiscard]] std::vector<Finding> excused(std::vector<Finding> findings) const {
    const std::set<const FailedCase*> explained = explained_by(findings);
    for (Finding& finding : findings) {
      if (finding.severity != Severity::fail) continue;
      std::vector<const FailedCase*> own = failures_under(finding, table_, standings_);
      std::erase_if(own, [&](const FailedCase* failed) {
        return hidden_.contains(failed) || (!names_a_cause(finding) && explained.contains(failed));
      });
      if (std::ranges::none_of(own, fails_check, &FailedCase::standing)) {
        finding.excuse = excuse_for(own);
      }
    }
    std::stable_partition(findings.begin(), findings.end(),
                          [](const Finding& one) { return one.excuse.empty(); });
    return findings;
  }

  const AttemptTable& table_;
  const Standings& standings_;
  std::set<const FailedCase*> hidden_;
};

bool fails_now(std::span<const StoredRun> runs, const Standings& standings) {
  return standings.device_check_fails || !missing_device_findings(runs).empty() ||
         (!standings.links.empty() && fails_check(standings.links.front().pair.standing));
}

void drop_outdated_gaps(Summary& summary, const AttemptTable& table, const Standings& standings,
                        const HistoryGaps& gaps) {
  for (PairHealth& pair : summary.pairs) {
    if (pair.status != Status::incomplete || pair.passed == 0) continue;
    const bool has_gap =
        gaps.links[pair.directed ? 0 : 1].contains(*table.find_pair(pair.initiator, pair.target));
    const auto unmet = [](const CaseHealth& one) {
      return one.status == Status::incomplete && one.passed == 0;
    };
    if (has_gap || std::ranges::any_of(pair.cases, unmet)) continue;
    pair.status = pair.degraded.empty() ? Status::pass : Status::degraded;
    for (CaseHealth& one : pair.cases) {
      if (one.status == Status::incomplete) one.status = Status::pass;
    }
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

}  // namespace

Summary summary_of_now(std::span<StoredRun> runs, const AttemptTable& table,
                       const Standings& standings, const HistoryGaps& gaps) {
  if (runs.size() == 1 && !runs[0].record.is_imported() && standings.excused.empty() &&
      standings.issues_met.empty()) {
    return summarize(table);
  }
  DiagnosedRuns diagnosed = diagnose_runs(table);
  std::vector<Finding>& findings = diagnosed.summary.findings;
  findings = FindingsOfNow{table, standings}.from(std::move(findings), runs);
  Summary summary = add_health(std::move(diagnosed), table);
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
