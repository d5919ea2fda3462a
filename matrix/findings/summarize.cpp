#include "matrix/findings/summarize.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "matrix/causes/switch_scopes.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

void add_run_facts(std::span<const StoredRun> runs, Summary& summary) {
  std::set<std::string> tested;
  std::set<std::string> untested;
  std::set<std::string> noted;
  for (const StoredRun& run : runs) {
    summary.synthetic = summary.synthetic || run.record.synthetic ||
                        std::ranges::any_of(run.attempts, &Attempt::synthetic);
    if (!run.record.tested.empty()) tested.insert(run.record.tested);
    for (const UntestedDevice& device : run.record.untested_devices) {
      if (untested.insert(device.device).second) summary.untested_devices.push_back(device);
    }
    for (const auto* notes : {&run.record.warnings, &run.notes}) {
      for (const std::string& note : *notes) {
        if (noted.insert(note).second) summary.notes.push_back(note);
      }
    }
  }
  summary.tested = join(tested, "; ");
}

}  // namespace

Summary summarize(std::span<const StoredRun> runs) {
  return summarize(AttemptTable{runs});
}

Summary summarize(const AttemptTable& table) {
  return add_health(diagnose_runs(table), table);
}

DiagnosedRuns diagnose_runs(const AttemptTable& table) {
  const std::span<const StoredRun> runs = table.runs();
  Summary summary{
      .devices = table.devices(), .topology = topology_of(table), .cases = table.cases()};
  add_run_facts(runs, summary);
  {
    const OutcomeMatrix failures = failure_matrix(table);
    summary.findings = findings_of(failures, diagnose(failures));
  }
  add_local_failures(table, summary.findings);
  std::ranges::move(missing_device_findings(runs), std::back_inserter(summary.findings));
  bool failed = !summary.findings.empty();
  // In a history it is an old run's reason for being incomplete, and no longer a thing to fix.
  if (runs.size() == 1) add_lost_hosts(runs.front(), summary.findings);
  add_environment_errors(table, summary.findings);

  Degradation degradation = find_degradation(table);
  add_degraded_findings(table, degradation, summary.findings);
  failed = review_load(table, degradation.reasons, summary) || failed;
  const auto strict = [](const StoredRun& run) { return run.record.strict; };
  failed = failed || (!degradation.reasons.empty() && std::ranges::any_of(runs, strict));
  if (degradation.unconfirmed > 0) {
    summary.notes.push_back(count_of(degradation.unconfirmed, "result") +
                            " looked slow or lost packets, but no retest with no other traffic has "
                            "shown whether that is real");
  }

  return {std::move(summary), std::move(degradation.reasons), failed};
}

Summary add_health(DiagnosedRuns diagnosed, const AttemptTable& table) {
  Summary summary = std::move(diagnosed.summary);
  count_health(table, diagnosed.degraded, summary);
  summary.verdict = summary.incomplete_reasons.empty() ? Verdict::pass : Verdict::incomplete;
  if (diagnosed.failed) summary.verdict = Verdict::fail;
  return summary;
}

}  // namespace pairqual
