#include "matrix/findings/summarize.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "matrix/findings/device_health.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/outcomes/device_labels.hpp"
#include "matrix/outcomes/varied_cases.hpp"
#include "matrix/records/round_counts.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

void add_run_facts(std::span<const StoredRun> runs, Summary& summary) {
  std::set<std::string> tested;
  std::set<std::string> untested;
  std::set<std::string> noted;
  for (const StoredRun& run : runs) {
    summary.synthetic = summary.synthetic || run.record.synthetic ||
                        std::ranges::any_of(run.attempts, &Attempt::synthetic) ||
                        std::ranges::any_of(run.folded.shapes(), &Attempt::synthetic);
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
  Summary summary = add_health(diagnose_runs(table), table);
  add_device_health(table, {}, summary);
  return summary;
}

std::uint64_t count_failures(std::span<const StoredRun> runs) {
  std::uint64_t failures = missing_device_findings(runs).size();
  for (const StoredRun& run : runs)
    failures += std::ranges::count(run.attempts, Outcome::fail, &Attempt::outcome);
  return failures;
}

DiagnosedRuns diagnose_runs(const AttemptTable& table, const Hindsight& hindsight) {
  const HostControls controls{table};
  std::optional<Hindsight> without_gpus;
  if (!controls.only_in_gpu.empty())
    without_gpus.emplace(hindsight).left_out.insert(controls.only_in_gpu.begin(),
                                                    controls.only_in_gpu.end());
  const Hindsight& of_nics = without_gpus ? *without_gpus : hindsight;
  const std::span<const StoredRun> runs = table.runs();
  Summary summary{
      .devices = table.devices(), .topology = topology_of(table), .cases = table.cases()};
  add_run_facts(runs, summary);
  note_lost_addresses(table, summary.notes);
  Degradation degradation = find_degradation(table);
  if (const Outcomes results{table, passes_and_failures(table, degradation.slow, of_nics.left_out)};
      !results.bad().empty()) {
    summary.findings =
        failure_findings(Diagnosis{results, devices_with_own_faults(table)}, of_nics);
    tell_networks_apart(table, summary.findings);
  }
  add_local_failures(table, of_nics, summary.findings);
  std::ranges::move(missing_device_findings(runs), std::back_inserter(summary.findings));
  // In a history it is an old run's reason for being incomplete, and no longer a thing to fix. But
  // a watcher names the host in each round, for as long as it is lost.
  if (runs.size() == 1 || (!runs.empty() && runs.back().record.labels.contains(watch_label)))
    add_lost_hosts(runs.back(), summary.findings);
  add_environment_errors(table, of_nics, summary.findings);
  add_degraded_findings(table, degradation, summary.findings);
  review_load(table, of_nics, degradation.reasons, summary);
  admit_gpus_as_causes(table, controls, degradation, summary.findings);
  add_gpu_findings(table, controls, hindsight, summary.findings);
  std::ranges::stable_sort(summary.findings, {}, [](const Finding& finding) {
    return std::pair{!finding.excuse.empty(), finding.severity};
  });
  if (degradation.unconfirmed > 0) {
    summary.notes.push_back(count_of(degradation.unconfirmed, "result") +
                            " looked slow or lost packets, but no retest with no other traffic has "
                            "shown whether that is real");
  }

  return {std::move(summary), std::move(degradation.reasons)};
}

Summary add_health(DiagnosedRuns diagnosed, const AttemptTable& table) {
  Summary summary = std::move(diagnosed.summary);
  count_health(table, diagnosed.degraded, summary);
  add_sweeps(table, summary);
  const bool strict =
      std::ranges::any_of(table.runs(), [](const StoredRun& run) { return run.record.strict; });
  summary.failures = count_failures(table.runs()) + (strict ? diagnosed.degraded.size() : 0);
  summary.decide();
  return summary;
}

}  // namespace pairqual
