// Names the causes of degradation, with the figures.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// The figures of the first link, for each case.
void add_figures(const OutcomeMatrix& matrix, const Cause& cause, const DegradedReasons& reasons,
                 Finding& finding) {
  const AttemptTable& table = matrix.table();
  std::map<CaseIndex, const Cell*> examples;
  for (const EntryIndex index : cause.explained) {
    examples.try_emplace(matrix[index].workload, matrix[index].cell);
  }
  std::vector<Observation> figures;
  for (const auto& example : examples) {
    for (const std::string& reason : reasons.at(example.second)) {
      figures.push_back({"measured", link_name(table, example.second->link) + " " + reason});
    }
  }
  finding.observations.insert(finding.observations.begin(), figures.begin(), figures.end());
  const Row& row = examples.begin()->second->rows.front();
  finding.reproduce = run_command(table, row, row.pair);
}

void note_narrow_pcie(const AttemptTable& table, const Scope& scope, Finding& finding) {
  const DeviceInventory* facts = scope.is_one_device() ? table.inventory(scope.device()) : nullptr;
  if (facts == nullptr || !facts->pcie) return;
  const PcieLink& link = *facts->pcie;
  if (link.width >= link.max_width && link.speed_gts >= link.max_speed_gts) return;
  finding.observe(
      "PCIe", fmt::format("its link runs at x{} and {} GT/s, but the card supports x{} and {} GT/s",
                          link.width, link.speed_gts, link.max_width, link.max_speed_gts));
  finding.next_step = "check its PCIe slot and riser; " + finding.next_step;
}

// A flap is known to be one end's, so the peer is never named for it.
void add_flaps(const AttemptTable& table, const std::vector<const Row*>& flaps,
               std::vector<Finding>& findings) {
  std::map<DeviceIndex, std::vector<const Row*>> by_device;
  for (const Row* row : flaps) {
    for (const End end : row->attempt->link_flaps) by_device[row->pair[end]].push_back(row);
  }
  for (const auto& [device, rows] : by_device) {
    const std::string& name = table.device(device);
    const std::string what = "its link went down during " + count_of(rows.size(), "attempt");
    if (Finding* known = finding_on(name, findings)) {
      known->observe("also", what);
      continue;
    }
    findings.push_back({.kind = FindingKind::device,
                        .severity = Severity::degraded,
                        .devices = {name},
                        .summary = fmt::format("device {}: degraded, {}", name, what),
                        .next_step = "check its cable, transceiver and switch port",
                        .cases = case_names(rows),
                        .not_ruled_out = {"someone reset the port or moved the cable"},
                        .reproduce = run_command(table, *rows.front(), rows.front()->pair)});
  }
}

}  // namespace

void add_degraded_findings(const AttemptTable& table, const Degradation& degradation,
                           std::vector<Finding>& findings) {
  const OutcomeMatrix matrix{table, degradation.entries, Severity::degraded};
  const Diagnosis diagnosis = diagnose(matrix);
  std::vector<Finding> found = findings_of(matrix, diagnosis);
  for (std::size_t index = 0; index < diagnosis.causes.size(); ++index) {
    add_figures(matrix, diagnosis.causes[index], degradation.reasons, found[index]);
    note_narrow_pcie(table, diagnosis.causes[index].scope, found[index]);
  }
  std::ranges::move(found, std::back_inserter(findings));
  add_flaps(table, degradation.flaps, findings);
}

}  // namespace pairqual::diagnosis
