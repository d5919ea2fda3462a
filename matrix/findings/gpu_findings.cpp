// Failures that only a GPU's memory has, and findings that a GPU could explain as well as a NIC.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/records/memory_choice.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual::diagnosis {
namespace {

using GpuNames = std::set<std::string>;
using GpuFailures = std::vector<const Row*>;

// The GPUs at those `devices`, or at all ends if none is given. If some are in every failure, only
// those: many NICs can share one.
GpuNames suspected_gpus(const AttemptTable& table, const GpuFailures& failures,
                        std::vector<DeviceIndex> devices) {
  std::ranges::sort(devices);
  std::map<std::string, std::set<const Row*>> failures_with;
  for (const Row* row : failures) {
    for (const End end : both_ends) {
      if (devices.empty() || std::ranges::binary_search(devices, row->pair[end]))
        failures_with[gpu_at(table, *row, end)].insert(row);
    }
  }
  GpuNames all;
  GpuNames common;
  for (const auto& [gpu, rows] : failures_with) {
    all.insert(gpu);
    if (rows.size() == failures.size()) common.insert(gpu);
  }
  return common.empty() ? all : common;
}

// The model that finds a bad device finds a device whose GPU is bad, if it sees only these results.
std::map<GpuNames, GpuFailures> failures_by_gpus(const AttemptTable& table,
                                                 const HostControls& controls,
                                                 const Hindsight& hindsight) {
  std::map<GpuNames, GpuFailures> groups;
  const auto add = [&](const GpuFailures& failures, std::vector<DeviceIndex> devices) {
    if (failures.empty()) return;
    GpuFailures& group = groups[suspected_gpus(table, failures, std::move(devices))];
    group.insert(group.end(), failures.begin(), failures.end());
  };
  RowSet left_out = rows_beside_gpu_faults(table, controls);
  left_out.insert(hindsight.left_out.begin(), hindsight.left_out.end());
  if (const Outcomes results{table, passes_and_failures(table, {}, left_out)};
      !results.bad().empty()) {
    const Diagnosis diagnosis{results};
    for (const Cause& cause : diagnosis.causes) {
      const Accusation accused{diagnosis, cause, cause.spells, Severity::fail};
      add(rows_of(cause.bad), cause.doubts == 0 ? accused.devices() : std::vector<DeviceIndex>{});
    }
    add(rows_of(diagnosis.scattered), {});
  }
  for (const Row* row : controls.only_in_gpu) {
    if (const auto end = row->attempt->failed_end; end && !left_out.contains(row))
      groups[{gpu_at(table, *row, *end)}].push_back(row);
  }
  return groups;
}

std::string settings_on_the_path(const GpuPath& path) {
  std::string text;
  if (!path.bridges.empty()) text += fmt::format(" ({})", join(path.bridges, ", "));
  if (!path.acs_redirects) {
    text += path.via == GpuVia::pcie_switch ? "; ACS could not be read" : "";
  } else if (!path.acs_redirects->empty()) {
    text += "; ACS is on at " + join(*path.acs_redirects, ", ");
  }
  if (path.iommu.starts_with("DMA")) text += fmt::format("; the IOMMU translates ({})", path.iommu);
  if (path.peer_memory) {
    text += path.peer_memory->empty() ? "; no peer-memory module is loaded"
                                      : "; peer memory: " + join(*path.peer_memory, ", ");
  }
  return text;
}

// "node1/mlx5_0 reaches GPU 2 (0000:17:00.0) by dma-buf, through a PCIe switch; ACS is on at...".
std::string path_to_gpu(const AttemptTable& table, const Row& row, End end) {
  const GpuUse& used = (*row.attempt->extras->gpus)[end];
  const std::string& device = table.device(row.pair[end]);
  const std::string route = used.route.empty() ? "" : fmt::format(" (route: {})", used.route);
  const DeviceInventory* const facts = table.inventory(row, end);
  const std::string choice = gpu_memory_of(row.attempt->variant);
  if (facts == nullptr || !facts->gpus.contains(choice))
    return fmt::format("{} reaches {}{}", device, used.pci_address, route);
  const GpuPath& path = facts->gpus.at(choice);
  return fmt::format("{} reaches card {} at {}{} {}{}", device, path.number, used.pci_address,
                     route, via_text(path.via), settings_on_the_path(path));
}

void add_paths_to_gpus(const AttemptTable& table, const GpuNames& gpus, const GpuFailures& failures,
                       Finding& finding) {
  constexpr std::size_t max_paths = 4;
  std::map<std::pair<DeviceIndex, std::string>, std::pair<const Row*, End>> paths;
  for (const Row* row : failures) {
    for (const End end : both_ends) {
      const std::string gpu = gpu_at(table, *row, end);
      if (gpus.contains(gpu)) paths.try_emplace({row->pair[end], gpu}, row, end);
    }
  }
  std::vector<DeviceIndex> devices;
  for (const auto& [key, example] : paths) {
    devices.push_back(key.first);
    if (devices.size() <= max_paths)
      finding.observe("path", path_to_gpu(table, *example.first, example.second));
  }
  sort_unique(devices);
  finding.devices = device_names(table, devices);
}

Finding gpu_finding(const AttemptTable& table, const GpuNames& gpus, GpuFailures failures,
                    const HostControls& controls, const Hindsight& hindsight) {
  sort_unique(failures);
  std::ranges::sort(failures, precedes);
  Finding finding{.kind = FindingKind::gpu,
                  .next_step =
                      "check ACS on the PCIe bridges between the GPU and the NIC, the IOMMU "
                      "(iommu=pt), the peer-memory module and the GPU driver's log. doctor shows "
                      "the first three, when root runs it",
                  .next_command = "pairqual doctor",
                  .failed = failures.size(),
                  .cases = case_names(failures),
                  .not_ruled_out = {"a setting of the NIC that only a GPU's memory needs"},
                  .gpus = {gpus.begin(), gpus.end()},
                  .excuse = hindsight.excuse_for(failures)};
  std::set<std::pair<std::uint32_t, Pair>> visits;
  std::set<const Cell*> cells;
  std::set<Link> links;
  for (const Row* row : failures) {
    visits.emplace(row->run, row->pair);
    cells.insert(table.find_cell(row->link(), row->workload));
    links.insert(row->link());
  }
  const auto is_visited = [&](const Row& row) { return visits.contains({row.run, row.pair}); };
  for (const Cell* cell : cells) {
    finding.passed += std::ranges::count_if(cell->rows, [&](const Row& row) {
      return row.attempt->outcome == Outcome::pass && is_visited(row);
    });
  }
  PairCount pairs;
  for (const Link link : links) pairs.add(!link.undirected);
  const auto host_passes =
      std::ranges::count_if(controls.host_passes, [&](const Row* row) { return is_visited(*row); });
  finding.observe("host memory", fmt::format("the same pairs and cases passed {}, and never failed",
                                             count_of(host_passes, "time")));
  add_paths_to_gpus(table, gpus, failures, finding);
  if (gpus.size() == 2 && pairs.total() <= 2) {
    finding.next_step = "test each of these NICs with a third one, to see which GPU it is. Then " +
                        finding.next_step;
  }
  finding.summary = fmt::format(
      "gpu {}, or the PCIe path to {}: {}, on {}; passes in host memory",
      short_list(finding.gpus, 4, gpus.size() == 2 && pairs.total() <= 2 ? " or " : ", "),
      short_list(finding.devices), passed_of({finding.passed, finding.failed}), pairs.text());
  const auto standing =
      std::ranges::find_if(failures, [&](const Row* row) { return hindsight.stands(row); });
  cite_first_fault(table, **(standing == failures.end() ? failures.begin() : standing), finding);
  return finding;
}

// The results that a GPU may be the cause of, away from the ports that are known to be bad.
GpuFailures open_to_gpus(const AttemptTable& table, const HostControls& controls,
                         const Degradation& degradation) {
  GpuFailures rows = controls.undecided;
  for (const Result& result : degradation.results.whole) {
    if (result.bad && result.row->attempt->extras->gpus) rows.push_back(result.row);
  }
  std::set<DeviceIndex> known;
  for (const auto& port : degradation.weak_ports) known.insert(port.first);
  for (const Row& row : rows.empty() ? std::span<const Row>{} : table.rows()) {
    for (const End end : row.attempt->extras->link_flaps) known.insert(row.pair[end]);
    if (row.attempt->reason_code == ReasonCode::port_down && row.attempt->failed_end)
      known.insert(row.pair[*row.attempt->failed_end]);
  }
  std::erase_if(rows, [&](const Row* row) {
    return known.contains(row->pair.initiator) || known.contains(row->pair.target);
  });
  return rows;
}

void admit_the_gpu(const AttemptTable& table, const Row& example, Finding& finding) {
  constexpr std::array of_devices{FindingKind::path,   FindingKind::pair,   FindingKind::initiator,
                                  FindingKind::target, FindingKind::device, FindingKind::host};
  const std::string doubt = "a GPU, or its PCIe path";
  if (contains(of_devices, finding.kind)) {
    const std::string blamed = finding.summary.substr(0, finding.summary.find(": "));
    finding.candidates.push_back({finding.kind, finding.devices, blamed});
    finding.summary.replace(0, blamed.size(), fmt::format("ambiguous, {} or a GPU", blamed));
    finding.kind = FindingKind::ambiguous;
  }
  if (finding.kind == FindingKind::ambiguous) {
    finding.candidates.push_back({FindingKind::gpu, finding.devices, doubt});
  } else {
    finding.not_ruled_out.push_back(doubt);
  }
  finding.observations.push_back(
      {"host memory", "this was seen only in a GPU's memory. To compare the two kinds, run",
       sweep_command(table, example,
                     {{"memory=host," + gpu_memory_of(example.attempt->variant)}})});
}

}  // namespace

void add_gpu_findings(const AttemptTable& table, const HostControls& controls,
                      const Hindsight& hindsight, std::vector<Finding>& findings) {
  if (controls.only_in_gpu.empty()) return;
  for (const auto& [gpus, failures] : failures_by_gpus(table, controls, hindsight))
    findings.push_back(gpu_finding(table, gpus, failures, controls, hindsight));
}

void admit_gpus_as_causes(const AttemptTable& table, const HostControls& controls,
                          const Degradation& degradation, std::vector<Finding>& findings) {
  const GpuFailures rows = open_to_gpus(table, controls, degradation);
  const auto is_in_gpu = [&](const std::string& name) {
    const auto index = table.find_case(name);
    return index && !gpu_memory_of(table.variant_of(*index)).empty();
  };
  for (Finding& finding : findings) {
    if (rows.empty() || finding.severity == Severity::error ||
        !std::ranges::all_of(finding.cases, is_in_gpu))
      continue;
    const auto is_named = [&](DeviceIndex device) {
      return finding.devices.empty() || contains(finding.devices, table.device(device));
    };
    const auto example = std::ranges::find_if(rows, [&](const Row* row) {
      return contains(finding.cases, row->attempt->case_name.str()) &&
             (is_named(row->pair.initiator) || is_named(row->pair.target));
    });
    if (example != rows.end()) admit_the_gpu(table, **example, finding);
  }
}

}  // namespace pairqual::diagnosis
