// Findings that need no inference, because the attempt itself says where the problem was.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/card_advice.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/link_down_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/findings/varied_values.hpp"
#include "matrix/outcomes/device_labels.hpp"
#include "matrix/topology/cards.hpp"

namespace pairqual::diagnosis {
namespace {

// A case that never passes and fails locally on this many devices is to blame itself.
constexpr std::size_t devices_that_clear_each_other = 3;

using Rows = std::vector<const Row*>;

bool is_check(const Row* row) {
  return row->attempt->case_name == device_check_case;
}

bool is_port_down(const Row* row) {
  return row->attempt->reason_code == ReasonCode::port_down;
}

bool nothing_passes(const AttemptTable& table) {
  return table.folded().empty() && std::ranges::none_of(table.rows(), [](const Row& row) {
           return row.attempt->outcome == Outcome::pass;
         });
}

// In the order in which they began.
Rows rows_with(const AttemptTable& table, Outcome outcome, const Hindsight& hindsight) {
  Rows rows;
  for (const std::vector<Row>* some : {&table.device_checks(), &table.rows()}) {
    for (const Row& row : *some) {
      if (row.attempt->outcome == outcome && !hindsight.left_out.contains(&row))
        rows.push_back(&row);
    }
  }
  std::ranges::sort(rows, precedes);
  return rows;
}

std::vector<DeviceIndex> devices_concerned(const Rows& rows) {
  std::vector<DeviceIndex> devices;
  for (const Row* row : rows) {
    for (const End end : both_ends) {
      if (faulty_end(*row->attempt).value_or(end) == end) devices.push_back(row->pair[end]);
    }
  }
  sort_unique(devices);
  return devices;
}

// Takes out of `local` the failures of cases that fail in the same way wherever they run.
Rows take_failing_cases(const AttemptTable& table, Rows& local) {
  std::map<CaseIndex, Rows> by_case;
  for (const Row* row : local) {
    if (!is_check(row)) by_case[row->workload].push_back(row);
  }
  std::erase_if(by_case, [](const auto& failing) {
    return devices_concerned(failing.second).size() < devices_that_clear_each_other;
  });
  table.for_each_row([&](const Row& row) {
    if (row.attempt->outcome == Outcome::pass) by_case.erase(row.workload);
  });
  // Where nothing passes, the same fault in other cases, and the checks that it fails, are its too.
  std::set<std::optional<FaultKind>> faults;
  for (const auto& failing : by_case) {
    if (nothing_passes(table)) faults.insert(failing.second.front()->attempt->fault);
  }
  const auto taken = std::stable_partition(local.begin(), local.end(), [&](const Row* row) {
    return (is_check(row) || !by_case.contains(row->workload)) &&
           (!row->attempt->fault || !faults.contains(row->attempt->fault) || is_port_down(row));
  });
  Rows rows{taken, local.end()};
  local.erase(taken, local.end());
  return rows;
}

Finding case_finding(const AttemptTable& table, const Rows& rows) {
  const bool all = nothing_passes(table);
  Finding finding{.kind = all ? FindingKind::fabric : FindingKind::workload,
                  .next_step =
                      "read the evidence for the call that failed, and compare driver and "
                      "library versions with a system where it works",
                  .failed = rows.size(),
                  .cases = case_names(rows),
                  .not_ruled_out = {"a driver or setting that all these devices share"}};
  finding.summary =
      fmt::format("{}: {}, failing at one end on each of {}",
                  all ? "fabric" : "case " + short_list(finding.cases), passed_of({0, rows.size()}),
                  count_of(devices_concerned(rows).size(), "device"));
  name_values(values_of_fault(table, rows), finding);
  cite_first_fault(table, *rows.front(), finding);
  return finding;
}

// "3 attempts failed at this end (hang, crash)", or the reason why its check failed.
std::string what_happened(DeviceIndex device, const Rows& rows) {
  if (const auto check = std::ranges::find_if(rows, is_check); check != rows.end()) {
    const std::string& reason = (*check)->attempt->reason;
    return reason.empty() ? "its check failed" : reason;
  }
  const auto flapped = [](const Row* row) { return !row->attempt->failed_end; };
  if (std::ranges::all_of(rows, flapped)) {
    const LinkDownText down = link_down_text(device, rows);
    return fmt::format("{} failed as {}{}", count_of(rows.size(), "attempt"), down.what, down.when);
  }
  std::vector<std::string_view> faults;
  for (const Row* row : rows) {
    if (row->attempt->fault) faults.push_back(name_of(*row->attempt->fault));
  }
  sort_unique(faults);
  return fmt::format("{} failed at this end{}", count_of(rows.size(), "attempt"),
                     faults.empty() ? "" : " (" + join(faults, ", ") + ")");
}

Finding device_finding(const AttemptTable& table, DeviceIndex device, const Rows& rows,
                       std::uint64_t passed) {
  const std::string& name = table.device(device);
  const bool at_the_port =
      !is_of_cards(table, *rows.front()) && std::ranges::all_of(rows, [](const Row* row) {
        return is_check(row) || !row->attempt->failed_end;
      });
  Finding finding{
      .kind = FindingKind::device,
      .devices = {name},
      .summary = fmt::format("device {}: {}", name, what_happened(device, rows)),
      .next_step =
          at_the_port
              ? "run doctor on its host, and check its cable, its switch port and its driver's log"
              : "read the evidence for the call that failed, and its driver's log",
      .next_command = at_the_port ? doctor_command(run_of(table, *rows.back())) : "",
      .passed = passed,
      .failed = rows.size(),
      .cases = case_names(rows),
      .not_ruled_out = {at_the_port ? "the card, its driver, its cable or its switch port"
                                    : "the card, its driver or library, or its host"}};
  if (passed > 0) {
    finding.observe("controls", count_of(passed, "other attempt") + " passed on it");
  }
  name_values(values_of_fault(table, rows), finding);
  cite_first_fault(table, *rows.front(), finding);
  return finding;
}

using RowsByDevice = std::map<DeviceIndex, Rows>;

// Takes a switch's devices out of `by_device` if all their ports are down, or if some are and the
// switch is already named.
void add_dark_switch(const AttemptTable& table, const std::vector<DeviceIndex>& members,
                     RowsByDevice& by_device, std::vector<Finding>& findings) {
  std::vector<DeviceIndex> down = members;
  std::erase_if(down, [&](DeviceIndex device) {
    return !by_device.contains(device) || !std::ranges::all_of(by_device[device], is_port_down);
  });
  const std::vector<std::string> devices = device_names(table, members);
  const auto known = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::leaf_switch && finding.devices == devices &&
           finding.excuse.empty();
  });
  if (down.empty() || (known == findings.end() && down.size() < devices.size())) return;
  Rows rows;
  for (const DeviceIndex device : down)
    std::ranges::copy(by_device.extract(device).mapped(), std::back_inserter(rows));
  if (known != findings.end()) {
    known->observe("also", "ports down: " + short_list(device_names(table, down)));
    return;
  }
  Finding finding{
      .kind = FindingKind::leaf_switch,
      .devices = devices,
      .summary = fmt::format("switch {} ({}): every port is down",
                             switch_of(table, members.front()), count_of(devices.size(), "device")),
      .next_step = "check its power, the state of its ports and its configuration",
      .failed = rows.size(),
      .cases = case_names(rows),
      .observations = {{"devices", short_list(devices)}},
      .not_ruled_out = {"something else that these devices share, or a wrong topology file"}};
  cite_first_fault(table, *std::ranges::min(rows, precedes), finding);
  findings.push_back(std::move(finding));
}

std::vector<std::uint64_t> passes_by_device(const AttemptTable& table) {
  std::vector<std::uint64_t> passes(table.devices().size());
  table.for_each_row([&](const Row& row) {
    if (row.attempt->outcome != Outcome::pass) return;
    passes[row.pair.initiator] += row.attempt->weight;
    if (!is_loopback(row.pair)) passes[row.pair.target] += row.attempt->weight;
  });
  return passes;
}

void add_findings_at_one_end(const AttemptTable& table, Rows local,
                             std::vector<Finding>& findings) {
  if (local.empty()) return;
  if (const Rows rows = take_failing_cases(table, local); !rows.empty()) {
    findings.push_back(case_finding(table, rows));
  }
  RowsByDevice by_device;
  for (const Row* row : local) {
    by_device[row->pair[faulty_end(*row->attempt).value_or(End::initiator)]].push_back(row);
  }
  for (const std::vector<DeviceIndex>& members : members_of(groups_by(switch_of, table))) {
    if (members.size() > 1) add_dark_switch(table, members, by_device, findings);
  }
  const std::vector<std::uint64_t> passes = passes_by_device(table);
  for (const auto& [device, rows] : by_device) {
    if (Finding* known = finding_on(table.device(device), findings)) {
      known->observe("also", what_happened(device, rows));
      known->failed += rows.size();
      // A link that goes down does so for both roles.
      if (!rows.front()->attempt->extras->link_flaps.empty()) widen_to_the_device(*known);
    } else {
      findings.push_back(device_finding(table, device, rows, passes[device]));
    }
  }
}

}  // namespace

void add_local_failures(const AttemptTable& table, const Hindsight& hindsight,
                        std::vector<Finding>& findings) {
  std::map<std::string, Rows> by_excuse;
  for (const Row* row : rows_with(table, Outcome::fail, hindsight)) {
    if (is_check(row) || faulty_end(*row->attempt))
      by_excuse[hindsight.excuse_for({&row, 1})].push_back(row);
  }
  add_findings_at_one_end(table, by_excuse[""], findings);
  for (const auto& [excuse, rows] : by_excuse) {
    std::vector<Finding> past;
    if (!excuse.empty()) add_findings_at_one_end(table, rows, past);
    for (Finding& finding : past) {
      finding.excuse = excuse;
      const auto same = [&](const Finding& one) {
        return one.kind == finding.kind && one.devices == finding.devices;
      };
      if (std::ranges::none_of(findings, same)) findings.push_back(std::move(finding));
    }
  }
}

void add_environment_errors(const AttemptTable& table, const Hindsight& hindsight,
                            std::vector<Finding>& findings) {
  std::map<std::string_view, Rows> by_remedy;
  for (const Row* row : rows_with(table, Outcome::error, hindsight)) {
    by_remedy[row->attempt->remedy].push_back(row);
  }
  for (const auto& [remedy, rows] : by_remedy) {
    const Row& first = *rows.front();
    const std::string& reason = first.attempt->reason;
    Finding finding{
        .kind = FindingKind::environment,
        .severity = Severity::error,
        .devices = device_names(table, devices_concerned(rows)),
        .summary = fmt::format("environment: {} ({} could not run)",
                               reason.empty() ? "no reason was given" : reason,
                               count_of(rows.size(), "attempt")),
        .next_step = std::string{remedy.empty() ? "run doctor to check the host" : remedy},
        .next_command = remedy.empty() ? doctor_command(run_of(table, first))
                                       : first.attempt->extras->remedy_command.str(),
        .errors = rows.size(),
        .cases = case_names(rows),
        .not_ruled_out = {"any fault that these attempts would have shown"},
        .reproduce = run_command(table, first, first.pair)};
    finding.observe("devices", short_list(finding.devices));
    findings.push_back(std::move(finding));
  }
}

}  // namespace pairqual::diagnosis
