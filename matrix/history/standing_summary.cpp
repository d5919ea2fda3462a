#include "matrix/history/standing_summary.hpp"

#include <algorithm>
#include <utility>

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

// Why a finding of the whole history is not one of now. Empty if none of its failures is excused.
std::string excuse_for(const Finding& finding, const Standings& standings) {
  const std::set<std::string_view> devices{finding.devices.begin(), finding.devices.end()};
  const bool needs_both = finding.kind == FindingKind::path || finding.kind == FindingKind::pair ||
                          (finding.kind == FindingKind::ambiguous && devices.size() > 1);
  std::set<Standing> met;
  for (const LinkStanding& link : standings.links) {
    if (link.failed.empty()) break;
    const std::size_t ends = devices.count(link.pair.initiator) + devices.count(link.pair.target);
    if (!devices.empty() && ends < (needs_both ? 2 : 1)) continue;
    for (const FailedCase& failed : link.failed) met.insert(failed.standing);
  }
  if (met.empty() || fails_check(*met.rbegin())) return {};
  if (fails_check(*met.begin())) return "partly cleared or tracked";
  if (*met.begin() == Standing::known_issue) return "known issue";
  return *met.begin() == Standing::cleared ? "passing again" : "replaced";
}

// The causes of now come from a diagnosis of their own, or an old dead device would mask a new bad
// path. Those of the past stay, with their excuses.
void merge_findings(Summary& summary, std::vector<Finding> findings, const Standings& standings) {
  std::set<std::pair<FindingKind, std::vector<std::string>>> current;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::fail) current.emplace(finding.kind, finding.devices);
  }
  for (Finding& past : summary.findings) {
    if (past.severity != Severity::fail || current.contains({past.kind, past.devices})) continue;
    past.excuse = excuse_for(past, standings);
    if (!past.excuse.empty()) findings.push_back(std::move(past));
  }
  summary.findings = std::move(findings);
}

void drop_outdated_gaps(Summary& summary, const AttemptTable& table, const Standings& standings,
                        const HistoryGaps& gaps) {
  for (PairHealth& pair : summary.pairs) {
    if (pair.status != Status::incomplete || pair.passed == 0) continue;
    const Link link{{*table.find_device(pair.initiator), *table.find_device(pair.target)},
                    !pair.directed};
    const auto unmet = [](const CaseHealth& one) {
      return one.status == Status::incomplete && one.passed == 0;
    };
    if (gaps.links.contains(link) || std::ranges::any_of(pair.cases, unmet)) continue;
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

void bring_up_to_date(Summary& summary, std::span<StoredRun> runs, const AttemptTable& table,
                      const Standings& standings, const HistoryGaps& gaps) {
  if (runs.size() == 1 && !is_imported(runs[0].record) && standings.excused.empty() &&
      standings.issues_met.empty()) {
    return;
  }
  if (!standings.excused.empty()) {
    const HiddenAttempts hidden{runs, standings.excused};
    Summary now = summarize(runs);
    summary.verdict = now.verdict;
    merge_findings(summary, std::move(now.findings), standings);
  }
  drop_outdated_gaps(summary, table, standings, gaps);
  summary.incomplete_reasons.clear();
  if (std::ranges::none_of(standings.links, [&](const LinkStanding& link) {
        return link.pair.passed > 0 || fails_check(link.pair.standing);
      })) {
    summary.incomplete_reasons.emplace_back(standings.links.empty() ? "nothing was tested"
                                                                    : "nothing has passed");
  }
  if (!gaps.sentences.empty()) {
    summary.incomplete_reasons.emplace_back("some attempts gave no result, and have not run since");
  }
  if (!standings.links.empty() && fails_check(standings.links.front().pair.standing)) {
    summary.verdict = Verdict::fail;
  } else if (summary.verdict != Verdict::fail) {
    summary.verdict = summary.incomplete_reasons.empty() ? Verdict::pass : Verdict::incomplete;
  }
}

}  // namespace pairqual::diagnosis
