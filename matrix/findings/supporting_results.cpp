// What the other results say for a cause, and what they leave open.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

const char* doubt_about(const Scope& scope) {
  if (scope.is_one_pair()) return "either card, or the network between them";
  if (scope.is_one_device())
    return "the card, its driver, its settings, its cable or its switch port";
  if (scope.kind == FindingKind::partition) return "isolation by design";
  if (scope.kind == FindingKind::host)
    return "the host's software or settings, or a switch that its devices share";
  if (!scope.leaf) return "a setting, host or switch that all these pairs share";
  return scope.uplinks_only ? "isolation by design, or the other ends of its uplinks"
                            : "something else that these devices share, or a wrong topology file";
}

class OtherResults {
 public:
  OtherResults(const OutcomeMatrix& matrix, const Cause& cause)
      : matrix_{matrix},
        table_{matrix.table()},
        cause_{cause},
        cases_{matrix.cases_of(cause.explained)} {}

  void add_controls(Finding& finding) const {
    const Scope& scope = cause_.scope;
    const Pair pair = scope.pair;
    if (scope.kind == FindingKind::path) {
      finding.observe("reverse", fmt::format("{} {}", link_name(table_, {reversed(pair)}),
                                             result_on({FindingKind::path, reversed(pair)})));
      finding.observe("controls", reach(FindingKind::initiator, pair.initiator, unordered(pair)) +
                                      "; " +
                                      reach(FindingKind::target, pair.target, unordered(pair)));
    } else if (scope.kind == FindingKind::pair) {
      finding.observe("direction", only_undirected() ? "direction unknown: these attempts have none"
                                                     : "both directions");
      finding.observe("controls", reach(FindingKind::device, pair.initiator, pair) + "; " +
                                      reach(FindingKind::device, pair.target, pair));
    } else {
      if (scope.is_one_role()) {
        const bool initiates = scope.kind == FindingKind::initiator;
        finding.observe("reverse", reach(initiates ? FindingKind::target : FindingKind::initiator,
                                         scope.device()));
      }
      if (scope.uplinks_only) finding.observe("inside", within_the_switch());
      finding.observe("controls", elsewhere());
    }
    if (!scope.is_one_pair() && !scope.is_one_device()) return;
    for (const DeviceIndex end : matrix_.devices_of(scope)) {
      const Scope loop{FindingKind::pair, {end, end}};
      if (pairs_in(loop).total() == 0) continue;
      finding.observe("loopback", fmt::format("{} {} against itself (cable and switch untested)",
                                              table_.device(end), result_on(loop)));
    }
  }

  void add_doubts(Finding& finding) const {
    std::vector<std::string>& doubts = finding.not_ruled_out;
    const Scope& scope = cause_.scope;
    doubts.emplace_back(doubt_about(scope));
    if (scope.kind == FindingKind::path &&
        pairs_in({FindingKind::path, reversed(scope.pair)}).total() == 0) {
      doubts.emplace_back("the reverse direction");
    }
    if (scope.kind == FindingKind::pair && only_undirected()) {
      doubts.emplace_back("one direction only");
      finding.next_step = "run both directions with directed cases, to learn which one fails";
    }
    if (finding.failed == 1)
      doubts.emplace_back("a single random failure, since it did not happen again");
  }

 private:
  // Counts the pairs of a scope, other than `apart`, by how the cause's cases fare on them.
  [[nodiscard]] Tally pairs_in(const Scope& scope, std::optional<Pair> apart = {}) const {
    std::map<Pair, bool> fails;
    for (const EntryIndex index : matrix_.entries_in(scope)) {
      const Entry& entry = matrix_[index];
      const Pair pair = unordered(entry.link.pair);
      if (pair == apart || (is_loopback(pair) && !scope.is_one_pair())) continue;
      if (scope.is_directed() && entry.link.undirected) continue;
      if (std::ranges::binary_search(cases_, entry.workload)) fails[pair] |= entry.failing();
    }
    Tally tally;
    for (const auto& pair : fails) ++(pair.second ? tally.failed : tally.passed);
    return tally;
  }

  // "A reaches its 6 other peers".
  [[nodiscard]] std::string reach(FindingKind role, DeviceIndex subject,
                                  std::optional<Pair> apart = {}) const {
    const Tally peers = pairs_in(Scope::of_device(role, subject), apart);
    const char* noun = apart ? "other peer" : "peer";
    const bool both = role == FindingKind::device;
    if (peers.total() == 0) {
      return fmt::format("{} is untested{} with any {}", table_.device(subject),
                         both ? "" : fmt::format(" as {}", name_of(role)), noun);
    }
    std::string verb = role == FindingKind::initiator ? "reaches" : "is reached by";
    if (both) verb = "passes with";
    if (!matrix_.of_failures())
      verb = both ? "is fine with" : fmt::format("is fine as {} with", name_of(role));
    return fmt::format("{} {} {}its {}", table_.device(subject), verb,
                       peers.failed == 0 ? "" : fmt::format("{} of ", peers.passed),
                       count_of(peers.total(), noun));
  }

  [[nodiscard]] std::string result_on(const Scope& one_pair) const {
    const Tally tally = pairs_in(one_pair);
    if (tally.total() == 0) return "is untested";
    if (!matrix_.of_failures()) return tally.failed > 0 ? "is degraded" : "is fine";
    return tally.failed > 0 ? "fails" : "passes";
  }

  [[nodiscard]] bool only_undirected() const {
    return std::ranges::all_of(cause_.explained,
                               [&](EntryIndex index) { return matrix_[index].link.undirected; });
  }

  [[nodiscard]] std::string within_the_switch() const {
    Scope whole = cause_.scope;
    whole.uplinks_only = false;
    Tally tally;
    for (const EntryIndex index : matrix_.entries_in(whole)) {
      const Entry& entry = matrix_[index];
      if (matrix_.contains(cause_.scope, entry.link) || is_loopback(entry.link.pair)) continue;
      if (std::ranges::binary_search(cases_, entry.workload)) tally += entry.all;
    }
    return "between its own devices, " + result_of(tally);
  }

  [[nodiscard]] std::string result_of(Tally tally) const {
    if (matrix_.of_failures()) return passed_of(tally);
    return fmt::format("{} of {} fine", tally.passed, count_of(tally.total(), "result"));
  }

  // The same cases outside the scope, or for a case that fails everywhere, the other cases.
  [[nodiscard]] std::string elsewhere() const {
    const bool by_case = cause_.scope.kind == FindingKind::workload;
    Tally tally;
    for (const Entry& entry : matrix_.entries()) {
      const bool same_case = std::ranges::binary_search(cases_, entry.workload);
      if (by_case ? !same_case : same_case && !matrix_.contains(cause_.scope, entry.link)) {
        tally += entry.all;
      }
    }
    const char* where = by_case ? "other cases" : "other pairs";
    if (tally.total() == 0) return fmt::format("no {} to compare with", where);
    return fmt::format("{}: {}", where, result_of(tally));
  }

  const OutcomeMatrix& matrix_;
  const AttemptTable& table_;
  const Cause& cause_;
  std::vector<CaseIndex> cases_;  // the affected ones
};

}  // namespace

void add_controls_and_doubts(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding) {
  const OtherResults others{matrix, cause};
  others.add_controls(finding);
  others.add_doubts(finding);
}

}  // namespace pairqual::diagnosis
