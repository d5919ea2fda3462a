// Names the causes of degradation, with the figures.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/link_down_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// The figures of the first link, for each case.
void add_figures(const AttemptTable& table, const std::vector<const Cell*>& cells,
                 const DegradedReasons& reasons, Finding& finding) {
  std::map<CaseIndex, const Cell*> examples;
  for (const Cell* cell : cells) examples.try_emplace(cell->workload, cell);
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

// For a slow card that has no others of its model to be compared with.
void note_narrow_pcie(const AttemptTable& table, const Component& component, Finding& finding) {
  const DeviceInventory* facts =
      component.part == Part::device ? table.inventory(component.first) : nullptr;
  if (facts == nullptr || !facts->pcie || !trained_low(*facts->pcie)) return;
  const PcieLink& link = *facts->pcie;
  finding.observe("PCIe", fmt::format("its link runs at {}, but the card supports {}",
                                      pcie_text(link.speed_gts, link.width),
                                      pcie_text(link.max_speed_gts, link.max_width)));
  finding.next_step = "check its PCIe slot and riser; " + finding.next_step;
}

void add_weak_port(const AttemptTable& table, const WeakPort& port, const Degradation& degradation,
                   std::vector<Finding>& findings) {
  const std::string& name = table.device(port.device);
  std::span<const Shortfall> others = port.shortfalls;
  Finding* finding = port.put_right ? nullptr : finding_on(name, findings);
  if (finding == nullptr) {
    finding = &findings.emplace_back(
        Finding{.kind = FindingKind::device,
                .severity = Severity::degraded,
                .devices = {name},
                .summary = fmt::format("device {}: degraded, {}", name, others.front().text),
                .not_ruled_out = {"this port is meant to have less than the others of its model"},
                .excuse = port.put_right ? "passing again" : ""});
    others = others.subspan(1);
  }
  for (const Shortfall& shortfall : others) finding->observe("also", shortfall.text);
  std::vector<std::string> steps;
  for (const Shortfall& shortfall : port.shortfalls) add_once(steps, shortfall.remedy);
  if (!finding->next_step.empty()) steps.push_back(finding->next_step);
  finding->next_step = join(steps, "; ");
  const auto slow = degradation.slow_at_weak_ports.find(port.device);
  if (slow == degradation.slow_at_weak_ports.end()) return;
  for (const Cell* cell : slow->second) add_once(finding->cases, table.cases()[cell->workload]);
  add_figures(table, slow->second, degradation.figures, *finding);
}

// A flap is known to be one end's, so the peer is never named for it.
void add_flaps(const AttemptTable& table, const std::vector<const Row*>& flaps,
               std::vector<Finding>& findings) {
  std::map<DeviceIndex, std::vector<const Row*>> by_device;
  for (const Row* row : flaps) {
    for (const End end : row->attempt->extras->link_flaps) {
      std::vector<const Row*>& own = by_device[row->pair[end]];
      if (own.empty() || own.back() != row) own.push_back(row);
    }
  }
  for (const auto& [device, rows] : by_device) {
    const std::string& name = table.device(device);
    const LinkDownText down = link_down_text(device, rows);
    const std::string what =
        fmt::format("{} during {}{}", down.what, count_of(rows.size(), "attempt"), down.when);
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
  for (const auto& port : degradation.weak_ports)
    add_weak_port(table, port.second, degradation, findings);
  if (!degradation.results.whole.empty()) {
    const Outcomes speeds{table, degradation.results};
    const Diagnosis diagnosis{speeds};
    std::vector<Finding> found = degraded_findings(diagnosis);
    for (std::size_t index = 0; index < found.size(); ++index) {
      const Cause& cause = diagnosis.causes[index];
      // Loss on the way to a device also costs it acknowledgements, whatever its role.
      Finding* finding = finding_over(table, cause.bad, findings);
      if (finding != nullptr) finding->observe("also", found[index].summary);
      if (finding == nullptr) finding = &findings.emplace_back(std::move(found[index]));
      const auto cell_of = [&](const Result* bad) {
        return table.find_cell(bad->link, bad->workload);
      };
      add_figures(table, transformed(cause.bad, cell_of), degradation.figures, *finding);
      note_narrow_pcie(table, diagnosis.components[cause.component], *finding);
    }
  }
  add_flaps(table, degradation.flaps, findings);
}

}  // namespace pairqual::diagnosis
