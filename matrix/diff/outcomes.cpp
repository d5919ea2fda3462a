// compare_results: each case on each pair, before and after.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "matrix/diff/speed.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diffing {
namespace {

using diagnosis::MissedLimits;
using diagnosis::TestedAs;

// Below this, a difference in how often a case fails is not put down to chance.
constexpr double chance_of_luck = 0.05;

// What one side says of one workload on one pair.
struct CellResult {
  explicit CellResult(const Cell* cell) {
    if (cell == nullptr) return;
    std::optional<std::uint32_t> counted;
    std::optional<std::uint32_t> blamed;
    for (const Row& row : cell->rows) {
      const Attempt& attempt = *row.attempt;
      if (!attempt.has_result()) {
        unrun = &attempt;
        continue;
      }
      planned |= attempt.purpose == Purpose::planned;
      if (std::exchange(counted, row.run) != row.run) ++runs.passed;
      if (attempt.outcome == Outcome::pass) {
        ++attempts.passed;
        continue;
      }
      if (attempts.failed++ == 0) failure = &row;
      if (std::exchange(blamed, row.run) != row.run) runs = {runs.passed - 1, runs.failed + 1};
    }
  }

  [[nodiscard]] bool ran() const { return attempts.total() > 0; }
  [[nodiscard]] std::string words(bool by_runs) const {
    if (!ran()) return std::string{unrun != nullptr ? name_of(unrun->outcome) : "not run"};
    if (!by_runs) return fmt::format("{} of {} passed", attempts.passed, attempts.total());
    return fmt::format("{} of {} {}", failure != nullptr ? runs.failed : runs.passed,
                       count_of(runs.total(), "run"), failure != nullptr ? "failed" : "passed");
  }

  Tally attempts;
  Tally runs;                    // a run with any failure has failed
  bool planned = false;          // a control that one run needed need not be in the other
  const Row* failure = nullptr;  // the first
  const Attempt* unrun = nullptr;
};

// A case that failed on both sides.
struct Relapse {
  CaseChange change;
  Link link;
  double chance = 1;  // that it fails so much more often by chance
};

HostAlias alias_between(const AttemptTable& before, const AttemptTable& after) {
  const auto has_one = [](const AttemptTable& table) {
    return table.hosts().size() == 1 && !table.hosts()[0].empty();
  };
  return has_one(before) && has_one(after) ? HostAlias{before.hosts()[0], after.hosts()[0]}
                                           : HostAlias{};
}

// Devices have the numbers of the later side. Those that only the earlier one has follow.
class Comparison {
 public:
  Comparison(std::span<const StoredRun> before, std::span<const StoredRun> after, RunDiff& diff)
      : before_{before},
        after_{after},
        alias_{alias_between(before_, after_)},
        diff_{diff},
        names_{after_.devices()} {
    for (const std::string& name : before_.devices()) {
      const auto later = after_.find_device(alias_.translate(name));
      devices_.push_back(later.value_or(static_cast<DeviceIndex>(names_.size())));
      if (!later) names_.push_back(name);
    }
  }

  void compare() {
    compare_setups(before_.runs(), after_.runs(), alias_, diff_);
    compare_device_checks();
    std::vector<bool> matched(after_.cells().size());
    for (const Cell& cell : before_.cells()) {
      const Link link = later_link(cell.link);
      const auto workload = after_.find_case(before_.cases()[cell.workload]);
      const Cell* const later = workload ? after_.find_cell(link, *workload) : nullptr;
      if (later != nullptr) matched[later - after_.cells().data()] = true;
      compare_workloads(link, &cell, later);
    }
    for (const Cell& cell : after_.cells()) {
      if (!matched[&cell - after_.cells().data()]) compare_workloads(cell.link, nullptr, &cell);
    }
    judge_relapses();

    Groups groups{names_};
    for (std::vector<Link>* tested : {&tested_before_, &tested_after_}) sort_unique(*tested);
    for (const auto& [kind, links] : links_) {
      groups.add_outcomes(kind, diff_.changes(kind), links,
                          kind == DiffKind::lost ? tested_before_ : tested_after_);
    }
    speeds_.report(diff_, groups);
    std::move(groups).finish(diff_);
  }

 private:
  void list(DiffKind kind, CaseChange change, Link link) {
    diff_.changes(kind).push_back(std::move(change));
    links_[kind].push_back(link);
  }

  void compare_device_checks() {
    std::set<std::string> failed_before;
    for (const Row& check : before_.device_checks()) {
      if (check.attempt->outcome == Outcome::fail)
        failed_before.insert(alias_.translate(check.attempt->initiator));
    }
    std::set<std::pair<Interned, Interned>> listed;
    for (const Row& check : after_.device_checks()) {
      const Attempt& attempt = *check.attempt;
      if (attempt.outcome != Outcome::fail ||
          !listed.emplace(attempt.initiator, attempt.reason).second)
        continue;
      const bool again = failed_before.contains(attempt.initiator);
      list(again ? DiffKind::still_failing : DiffKind::newly_failing,
           {attempt.initiator, attempt.target, true, attempt.case_name,
            again ? "failed" : "no fault", "failed", attempt.reason},
           {check.pair});
    }
  }

  [[nodiscard]] Link later_link(Link link) const {
    const Pair pair{devices_[link.pair.initiator], devices_[link.pair.target]};
    return {link.undirected ? diagnosis::unordered(pair) : pair, link.undirected};
  }

  // With one workload on each side, they are compared even if they differ: people change a flag on
  // purpose. With more, each meets only its like.
  void compare_workloads(Link link, const Cell* earlier, const Cell* later) {
    const std::span<const Cell> old_parts = before_parts_.of(earlier);
    const std::span<const Cell> new_parts = after_parts_.of(later);
    if (old_parts.size() == 1 && new_parts.size() == 1)
      return compare(link, old_parts.data(), new_parts.data());
    std::vector<const Cell*> unmet = transformed(new_parts, [](const Cell& one) { return &one; });
    for (const Cell& part : old_parts) {
      const auto like = std::ranges::find_if(unmet, [&](const Cell* other) {
        return is_same_workload(TestedAs{before_, part.rows.front()},
                                TestedAs{after_, other->rows.front()});
      });
      compare(link, &part, like == unmet.end() ? nullptr : *like);
      if (like != unmet.end()) unmet.erase(like);
    }
    for (const Cell* part : unmet) compare(link, nullptr, part);
  }

  [[nodiscard]] CaseChange names_for(const Cell* earlier, const Cell* later) const {
    const AttemptTable& table = later != nullptr ? after_ : before_;
    const Cell& cell = later != nullptr ? *later : *earlier;
    CaseChange change{table.device(cell.link.pair.initiator), table.device(cell.link.pair.target),
                      !cell.link.undirected, table.cases()[cell.workload]};
    if (later != nullptr) change.workload = after_parts_.label(*later);
    if (earlier != nullptr && change.workload.empty())
      change.workload = before_parts_.label(*earlier);
    return change;
  }

  void compare(Link link, const Cell* earlier, const Cell* later) {
    const CellResult was{earlier};
    const CellResult is{later};
    CaseChange change = names_for(earlier, later);
    change.before = was.words(diff_.has_sets());
    change.after = is.words(diff_.has_sets());
    if (is.failure != nullptr) change.detail = is.failure->attempt->reason.str();
    if (was.ran()) tested_before_.push_back(link);
    if (is.ran()) tested_after_.push_back(link);
    if (earlier != nullptr && later != nullptr && was.ran() && is.ran()) {
      ++diff_.compared;
      speeds_.add(*earlier, *later, change);
      const std::string why =
          why_not_repeated(*earlier, *later, is.failure == nullptr ? was.failure : nullptr);
      if (!why.empty()) {
        list(DiffKind::lost, change, link);
        diff_.lost.back().detail = why;
        if (is.failure == nullptr) change.detail = why;
        // Scripts that compare two single runs find it in both lists.
        if (is.failure == nullptr && diff_.has_sets()) return;
      }
    }
    sort_in(std::move(change), link, was, is);
  }

  void sort_in(CaseChange change, Link link, const CellResult& was, const CellResult& is) {
    if (is.failure != nullptr && was.failure != nullptr) {
      // Attempts are not independent, so they count only where none passes any more.
      const double chance =
          std::min(fisher_p(is.runs, was.runs),
                   is.attempts.passed == 0 ? fisher_p(is.attempts, was.attempts) : 1);
      relapses_.push_back({std::move(change), link, chance});
    } else if (is.failure != nullptr) {
      list(DiffKind::newly_failing, std::move(change), link);
    } else if (is.ran() && was.failure != nullptr) {
      if (diff_.has_sets() && was.runs.passed > 0 && fisher_p(was.runs, is.runs) > chance_of_luck)
        change.detail = "it did not always fail before, so these passes may be chance";
      list(DiffKind::newly_passing, std::move(change), link);
    } else if (!is.ran() && was.planned) {
      if (is.unrun != nullptr) change.detail = is.unrun->reason.str();
      list(DiffKind::lost, std::move(change), link);
    } else if (!was.ran() && is.planned) {
      list(DiffKind::added, std::move(change), link);
    }
  }

  void judge_relapses() {
    for (Relapse& one : relapses_) {
      const bool worse =
          diff_.has_sets() && one.chance * static_cast<double>(relapses_.size()) < chance_of_luck;
      if (worse) one.change.detail = "it fails more often: " + one.change.detail;
      list(worse ? DiffKind::newly_failing : DiffKind::still_failing, std::move(one.change),
           one.link);
    }
  }

  // Another program does not stand in for the first, and only the same test shows that a failure
  // is `gone`.
  std::string why_not_repeated(const Cell& earlier, const Cell& later, const Row* gone) {
    const TestedAs was{before_, gone != nullptr ? *gone : earlier.rows.front()};
    const TestedAs is{after_, later.rows.front()};
    if (!is_same_workload(was, is)) {
      const auto [known, is_new] = differences_.try_emplace(was.digest);
      if (is_new) {
        known->second = "another workload: " + workload_difference(was, is);
        add_once(diff_.notes,
                 (diff_.has_sets() ? "AFTER has " : "the second run has ") + known->second);
      }
      return gone != nullptr || was.run.made_by("exec") ? known->second : "";
    }
    const auto is_milder = [&](const Row& row) {
      return row.attempt->has_result() && !MissedLimits{was}.met_by({after_, row});
    };
    if (gone == nullptr || std::ranges::none_of(later.rows, is_milder)) return {};
    return "without meeting " + MissedLimits{was}.text();
  }

  const AttemptTable before_;
  const AttemptTable after_;
  const HostAlias alias_;
  RunDiff& diff_;
  std::vector<std::string> names_;
  std::vector<DeviceIndex> devices_;  // by the earlier side's numbers
  WorkloadParts before_parts_{before_};
  WorkloadParts after_parts_{after_};
  std::vector<Link> tested_before_;
  std::vector<Link> tested_after_;
  std::map<DiffKind, std::vector<Link>> links_;  // of each change in the diff's lists
  std::vector<Relapse> relapses_;
  std::map<Interned, std::string> differences_;  // by the earlier workload
  SpeedComparison speeds_;
};

}  // namespace

void compare_results(std::span<const StoredRun> before, std::span<const StoredRun> after,
                     RunDiff& diff) {
  Comparison{before, after, diff}.compare();
}

}  // namespace pairqual::diffing
