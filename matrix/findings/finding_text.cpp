#include "matrix/findings/finding_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual::diagnosis {

std::vector<std::string> device_names(const AttemptTable& table,
                                      const std::vector<DeviceIndex>& devices) {
  return texts_of(devices, [&](DeviceIndex device) { return table.device(device); });
}

std::vector<std::string> case_names(const std::vector<const Row*>& rows) {
  std::vector<std::string> cases;
  std::unordered_set<Interned> seen;
  for (const Row* row : rows) {
    if (seen.insert(row->attempt->case_name).second) cases.push_back(row->attempt->case_name);
  }
  return cases;
}

std::string link_name(const AttemptTable& table, Link link) {
  return pair_name(table.device(link.pair.initiator), table.device(link.pair.target),
                   !link.undirected);
}

std::uint64_t total_weight(const std::vector<const Row*>& rows) {
  std::uint64_t count = 0;
  for (const Row* row : rows) count += row->attempt->weight;
  return count;
}

std::string passed_of(Tally tally) {
  return fmt::format("{} of {} passed", tally.passed, count_of(tally.total(), "attempt"));
}

bool is_part_of_a_launch(const AttemptTable& table, const Row& row) {
  return table.runs()[row.run].record.made_by("exec") && contains(row.attempt->id.str(), '.');
}

std::string passed_of(const AttemptTable& table, const std::vector<const Row*>& passed,
                      const std::vector<const Row*>& failed) {
  const auto is_test = [&](const Row* row) { return is_part_of_a_launch(table, *row); };
  const auto count_tests = [&](const std::vector<const Row*>& rows) {
    return static_cast<std::uint64_t>(std::ranges::count_if(rows, is_test));
  };
  const Tally tests{count_tests(passed), count_tests(failed)};
  if (tests.total() == 0) return passed_of({total_weight(passed), failed.size()});
  // A test's id is that of its launch, a dot and a number.
  std::map<std::string, bool> has_failed;
  const std::uint64_t further = total_weight(passed) - passed.size();
  for (const auto* rows : {&passed, &failed}) {
    for (const Row* row : *rows) {
      const std::string id = row->attempt->id;
      has_failed[is_test(row) ? id.substr(0, id.rfind('.')) : id] = rows == &failed;
    }
  }
  const std::uint64_t launches = has_failed.size() + further;
  return fmt::format(
      "{} of {} launch{} passed ({} of {})",
      launches - std::ranges::count_if(has_failed, [](const auto& one) { return one.second; }),
      launches, launches == 1 ? "" : "es", tests.passed, count_of(tests.total(), "test"));
}

Finding* finding_on(const std::string& device, std::vector<Finding>& findings) {
  const auto found = std::ranges::find_if(findings, [&](const Finding& finding) {
    const bool blames = finding.kind != FindingKind::ambiguous &&
                        finding.severity != Severity::error && finding.excuse.empty();
    return blames && finding.devices == std::vector{device};
  });
  return found == findings.end() ? nullptr : &*found;
}

void widen_to_the_device(Finding& finding) {
  if (finding.kind != FindingKind::initiator && finding.kind != FindingKind::target) return;
  finding.summary.replace(0, name_of(finding.kind).size(), name_of(FindingKind::device));
  finding.kind = FindingKind::device;
}

bool precedes(const Row* left, const Row* right) {
  const auto order = [](const Row& row) {
    // Within a run, the addresses of attempts are in the order of its journal.
    return std::tuple{row.attempt->time.value_or(Timestamp::max()), row.run, row.attempt};
  };
  return order(*left) < order(*right);
}

void cite_first_fault(const AttemptTable& table, const Row& failure, Finding& finding) {
  const Attempt& attempt = *failure.attempt;
  finding.first_attempt = attempt.id.str();
  finding.first_fault = attempt.case_name;
  const bool of_a_group =
      finding.kind == FindingKind::host || finding.kind == FindingKind::leaf_switch;
  if ((of_a_group || finding.devices.size() != 2) && !is_loopback(failure.pair)) {
    finding.first_fault += " on " + link_name(table, failure.link());
  }
  const bool says_no_more = attempt.reason.empty() && attempt.fault;
  finding.first_fault +=
      says_no_more ? fmt::format(" failed ({})", name_of(*attempt.fault)) : " failed";
  if (!attempt.reason.empty()) finding.first_fault += ": " + attempt.reason;
  finding.reproduce = run_command(table, failure, failure.pair);
  finding.evidence = explain_command(table, failure);
}

}  // namespace pairqual::diagnosis
