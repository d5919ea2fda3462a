// Puts a diagnosis into words: counts, controls, what is not ruled out, and what to do next.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/causes/controls.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual::diagnosis {
namespace {

std::string next_step_for(const Scope& scope) {
  switch (scope.kind) {
    case FindingKind::path:
    case FindingKind::pair:
      return "check what only these two devices share: the route between them, its filters, and "
             "what each card stores about the other. A pass with another peer does not show that "
             "this path works";
    case FindingKind::initiator:
    case FindingKind::target:
    case FindingKind::device:
      return "check its port, cable and switch port, and its driver's log; swap the cable with a "
             "good device's to see whether the fault moves";
    case FindingKind::host:
      return "run doctor on that host, and check what its devices share: driver, firewall, "
             "routing and switch";
    case FindingKind::leaf_switch:
      return scope.uplinks_only ? "check its uplinks, and its routes to the other switches"
                                : "check its power, the state of its ports and its configuration";
    case FindingKind::partition:
      return "check the links, routes and VLANs or P_Keys between the groups";
    default: return "compare driver, firmware and library versions with a system where it works";
  }
}

class Describer {
 public:
  Describer(const OutcomeMatrix& matrix, const Diagnosis& diagnosis)
      : matrix_{matrix}, table_{matrix.table()}, chooser_{matrix, diagnosis, [](Pair) {
                                                            return true;
                                                          }} {}

  [[nodiscard]] Finding describe(const Cause& cause) const {
    const Scope& scope = cause.scope;
    Finding finding{.kind = scope.kind,
                    .severity = matrix_.severity(),
                    .devices = device_names(table_, matrix_.devices_of(scope)),
                    .next_step = next_step_for(scope),
                    .next_command = scope.kind == FindingKind::host ? "pairqual doctor" : "",
                    .p_value = cause.p_value};
    const Tally tally = count(cause, finding);
    std::string result = matrix_.of_failures() ? passed_of(tally) : "degraded";
    if (!scope.is_one_pair()) result += ", on " + pairs_in(cause.explained).text();
    finding.summary = fmt::format("{}: {}", name(scope, cause), result);
    if (scope.sides) list_groups(*scope.sides, finding);
    if (scope.leaf) finding.observe("devices", short_list(finding.devices));
    add_controls_and_doubts(matrix_, cause, finding);
    if (!cause.alternatives.empty()) make_ambiguous(cause, result, finding);
    if (nothing_passes(cause)) widen_to_the_network(result, finding);
    add_patterns(matrix_, cause, finding);
    if (matrix_.of_failures()) cite_first_fault(table_, first_failure(cause.explained), finding);
    return finding;
  }

  [[nodiscard]] Finding describe_scattered(const EntryList& scattered, bool only_finding) const {
    Finding finding{.kind = FindingKind::ambiguous};
    std::map<Link, Tally> links;
    for (const EntryIndex index : scattered) {
      links[matrix_[index].link] += matrix_[index].all;
      finding.passed += matrix_[index].all.passed;
      finding.failed += matrix_[index].all.failed;
    }
    std::vector<std::pair<Link, Tally>> worst{links.begin(), links.end()};
    std::ranges::stable_sort(worst, std::greater{},
                             [](const auto& link) { return link.second.failed; });
    worst.resize(std::min<std::size_t>(worst.size(), 3));
    for (const auto& [link, tally] : worst) {
      const Scope scope{link.undirected ? FindingKind::pair : FindingKind::path, link.pair};
      Candidate& listed = finding.candidates.emplace_back(candidate(scope, {}));
      listed.summary += ", sometimes: " + passed_of(tally);
    }
    finding.candidates.push_back(
        {FindingKind::environment, {}, "failures that do not depend on the pair"});
    if (only_finding && matrix_.pairs_of(scattered).size() == 1) {
      finding.devices = finding.candidates.front().devices;
    }
    finding.cases = case_names(scattered);
    finding.summary = fmt::format(
        "ambiguous: {} on {}, which may be random", count_of(finding.failed, "failure"),
        links.size() == 1 ? link_name(table_, worst.front().first) : pairs_in(scattered).text());
    cite_first_fault(table_, first_failure(scattered), finding);
    finding.next_step =
        "run again with --repeat 40 to see whether one pair has most of the failures";
    return finding;
  }

 private:
  [[nodiscard]] PairCount pairs_in(const EntryList& entries) const {
    std::vector<Link> links;
    for (const EntryIndex index : entries) links.push_back(matrix_[index].link);
    sort_unique(links);
    PairCount count;
    for (const Link link : links) count.add(!link.undirected);
    return count;
  }

  [[nodiscard]] std::vector<std::string> case_names(const EntryList& entries) const {
    return texts_of(matrix_.cases_of(entries), [&](CaseIndex one) { return table_.cases()[one]; });
  }

  [[nodiscard]] std::vector<std::vector<std::string>> groups(const Sides& sides) const {
    std::vector<std::vector<std::string>> all;
    for (DeviceIndex index = 0; index < sides.size(); ++index) {
      if (sides[index] == no_side) continue;
      all.resize(std::max<std::size_t>(all.size(), sides[index] + 1));
      all[sides[index]].push_back(table_.device(index));
    }
    return all;
  }

  [[nodiscard]] std::string name(const Scope& scope, const Cause& cause) const {
    std::string subject;
    if (scope.is_one_pair()) {
      subject = link_name(table_, {scope.pair, scope.kind == FindingKind::pair});
    } else if (scope.is_one_device()) {
      subject = table_.device(scope.device());
    } else if (scope.kind == FindingKind::host) {
      subject = table_.hosts()[scope.host];
    } else if (scope.leaf) {
      subject =
          fmt::format("{} ({}{})", scope.leaf->name, scope.uplinks_only ? "the uplinks of " : "",
                      count_of(scope.leaf->members.size(), "device"));
    } else if (scope.kind == FindingKind::partition) {
      subject = "into " + count_of(groups(*scope.sides).size(), "group");
    } else {
      subject = short_list(case_names(cause.explained));
    }
    return fmt::format("{} {}", name_of(scope.kind), subject);
  }

  [[nodiscard]] Candidate candidate(const Scope& scope, const Cause& cause) const {
    return {scope.kind, device_names(table_, matrix_.devices_of(scope)), name(scope, cause)};
  }

  // The attempts of the affected cases within the scope.
  Tally count(const Cause& cause, Finding& finding) const {
    const std::vector<CaseIndex> cases = matrix_.cases_of(cause.explained);
    Tally tally;
    for (const EntryIndex index : cause.explained) tally += matrix_[index].all;
    for (const EntryIndex index : matrix_.entries_in(cause.scope)) {
      const Entry& entry = matrix_[index];
      if (entry.failing() || is_loopback(entry.link.pair)) continue;
      if (entry.link.undirected && cause.scope.is_directed()) continue;
      if (std::ranges::binary_search(cases, entry.workload)) tally += entry.all;
    }
    finding.cases = case_names(cause.explained);
    if (matrix_.of_failures()) {
      finding.passed = tally.passed;
      finding.failed = tally.failed;
    }
    return tally;
  }

  [[nodiscard]] const Row& first_failure(const EntryList& entries) const {
    const Row* first = nullptr;
    for (const EntryIndex index : entries) {
      for (const Row& row : matrix_[index].cell->rows) {
        if (is_pair_failure(*row.attempt) && (first == nullptr || precedes(&row, first))) {
          first = &row;
        }
      }
    }
    return first != nullptr ? *first : matrix_[entries.front()].cell->rows.front();
  }

  void list_groups(const Sides& sides, Finding& finding) const {
    constexpr std::size_t max_lines = 8;
    finding.groups = groups(sides);
    for (std::size_t side = 0; side < std::min(finding.groups.size(), max_lines); ++side) {
      finding.observe("group", short_list(finding.groups[side]));
    }
  }

  // Several cases fail on every pair, and there is no other to show that the network works.
  [[nodiscard]] bool nothing_passes(const Cause& cause) const {
    return cause.scope.kind == FindingKind::workload && cause.alternatives.empty() &&
           matrix_.of_failures() && matrix_.cases_of(cause.explained).size() > 1 &&
           !matrix_.anything_passes();
  }

  static void widen_to_the_network(const std::string& result, Finding& finding) {
    finding.kind = FindingKind::ambiguous;
    finding.candidates = {
        {FindingKind::workload, {}, "case " + short_list(finding.cases)},
        {FindingKind::environment, {}, "the network, or a setting that all hosts share"}};
    finding.summary = "ambiguous, nothing passes between any two devices: " + result;
    finding.next_step =
        "run with --pairs loopback to test each device against itself. If that passes, check the "
        "network; if not, check the software";
  }

  void make_ambiguous(const Cause& cause, const std::string& result, Finding& finding) const {
    finding.kind = FindingKind::ambiguous;
    finding.candidates.push_back(candidate(cause.scope, cause));
    for (const Scope& scope : cause.alternatives) {
      finding.candidates.push_back(candidate(scope, cause));
    }
    const std::string causes =
        short_list(texts_of(finding.candidates, &Candidate::summary), 6, " or ");
    finding.summary = fmt::format("ambiguous, {}: {}", causes, result);
    finding.not_ruled_out.clear();
    finding.next_step = "run again with one more device, so that each of these has another peer";
    finding.next_command.clear();
    const std::vector<Control> controls = chooser_.controls_for(cause);
    if (controls.empty()) return;
    const Control& control = controls.front();
    const EntryIndex like =
        *std::ranges::find(cause.explained, control.workload,
                           [&](EntryIndex index) { return matrix_[index].workload; });
    const Row& row = matrix_[like].cell->rows.front();
    const bool loopback = is_loopback(control.pair);
    const std::string subject = loopback
                                    ? table_.device(control.pair.initiator) + " with a third card"
                                    : link_name(table_, {control.pair, !row.attempt->directed});
    finding.next_step = fmt::format(
        "test {}. If that {} too, the {} {}{}", subject,
        matrix_.of_failures() ? "fails" : "is degraded",
        control.tests.is_one_device() ? "fault is in" : "cause is", name(control.tests, cause),
        loopback ? ". With no third card, test it against itself with this command" : "");
    finding.next_command = run_command(table_, row, control.pair);
  }

  const OutcomeMatrix& matrix_;
  const AttemptTable& table_;
  ControlChooser chooser_;
};

void describe_as_mid_run_fault(Finding& scattered) {
  scattered.summary = fmt::format(
      "ambiguous: {} across the fabric, which seems to have split or failed during the run",
      count_of(scattered.failed, "failure"));
  scattered.candidates = {{FindingKind::partition, {}, "a split that began during the run"},
                          {FindingKind::environment, {}, "a failure of the whole network"}};
  scattered.next_step = "run again: a fault that is present from the start can be located";
}

}  // namespace

std::vector<Finding> findings_of(const OutcomeMatrix& matrix, const Diagnosis& diagnosis) {
  std::vector<Finding> findings;
  if (diagnosis.causes.empty() && diagnosis.scattered.empty()) return findings;
  const Describer describer{matrix, diagnosis};
  for (const Cause& cause : diagnosis.causes) findings.push_back(describer.describe(cause));
  if (!diagnosis.scattered.empty()) {
    findings.push_back(describer.describe_scattered(diagnosis.scattered, findings.empty()));
    if (diagnosis.mid_run_fault) describe_as_mid_run_fault(findings.back());
  }
  return findings;
}

}  // namespace pairqual::diagnosis
