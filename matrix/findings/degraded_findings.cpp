// Names the causes of degradation, with the figures.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// The figures of the first link, for each case.
void add_figures(const AttemptTable& table, const Cause& cause, const DegradedReasons& reasons,
                 Finding& finding) {
  std::map<CaseIndex, const Cell*> examples;
  for (const Result* bad : cause.bad)
    examples.try_emplace(bad->workload, table.find_cell(bad->link, bad->workload));
  std::vector<Observation> figures;
  for (const auto& example : examples) {
    for (const std::string& reason : reasons.at(example.second)) {
      figures.push_back({"measured", link_name(table, example.second->link) + " " + reason});
    }
  }
  finding.observations.insert(finding.observations.begin(), figures.begin(), figures.end());
  const Row& row = examples.begin()->second->rows.front();
  if (finding.reproduce.empty()) finding.reproduce = run_command(table, row, row.pair);
}

// The finding on a device, or on a pair, that all of these results depend on. Or null.
Finding* finding_over(const AttemptTable& table, const Results& bad,
                      std::vector<Finding>& findings) {
  const Pair first = bad.front()->link.pair;
  const auto all_touch = [&](DeviceIndex device) {
    return std::ranges::all_of(bad,
                               [&](const Result* one) { return touches(one->link.pair, device); });
  };
  for (const End end : both_ends) {
    Finding* known =
        all_touch(first[end]) ? finding_on(table.device(first[end]), findings) : nullptr;
    if (known != nullptr) return known;
  }
  const auto on_the_pair = std::ranges::find_if(findings, [&](const Finding& one) {
    return (one.kind == FindingKind::path || one.kind == FindingKind::pair) && one.excuse.empty() &&
           std::ranges::all_of(one.devices, [&](const std::string& name) {
             return all_touch(*table.find_device(name));
           });
  });
  return on_the_pair == findings.end() ? nullptr : &*on_the_pair;
}

void note_narrow_pcie(const AttemptTable& table, const Component& component, Finding& finding) {
  const DeviceInventory* facts =
      component.part == Part::device ? table.inventory(component.first) : nullptr;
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
  if (!degradation.results.empty()) {
    const Outcomes speeds{table, degradation.results};
    const Diagnosis diagnosis{speeds};
    std::vector<Finding> found = degraded_findings(diagnosis);
    for (std::size_t index = 0; index < found.size(); ++index) {
      const Cause& cause = diagnosis.causes[index];
      // Loss on the way to a device also costs it acknowledgements, whatever its role.
      Finding* finding = finding_over(table, cause.bad, findings);
      if (finding != nullptr) finding->observe("also", found[index].summary);
      if (finding == nullptr) finding = &findings.emplace_back(std::move(found[index]));
      add_figures(table, cause, degradation.reasons, *finding);
      note_narrow_pcie(table, diagnosis.components[cause.component], *finding);
    }
  }
  add_flaps(table, degradation.flaps, findings);
}

}  // namespace pairqual::diagnosis
