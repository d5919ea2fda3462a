// compare_runs and parse_tolerance.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.hpp"
#include "matrix/diff/steps.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

// What one run says of one case on one pair.
struct CellResult {
  explicit CellResult(const Cell* cell) {
    if (cell == nullptr) return;
    for (const Row& row : cell->rows) {
      const Attempt& attempt = *row.attempt;
      if (attempt.outcome == Outcome::pass) ++passed;
      if (attempt.outcome == Outcome::fail && failed++ == 0) {
        fault = attempt.reason;
        failure = &row;
      }
      if (!attempt.has_result()) unrun = &attempt;
      planned |= attempt.has_result() && attempt.purpose == Purpose::planned;
    }
  }

  [[nodiscard]] bool ran() const { return passed + failed > 0; }
  [[nodiscard]] std::string words() const {
    if (ran()) return fmt::format("{} of {} passed", passed, passed + failed);
    return std::string{unrun != nullptr ? name_of(unrun->outcome) : "not run"};
  }

  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  bool planned = false;  // a control that one run needed need not be in the other
  std::string fault;
  const Row* failure = nullptr;  // the first
  const Attempt* unrun = nullptr;
};

class Comparison {
 public:
  Comparison(const StoredRun& before, const StoredRun& after, RunDiff& diff)
      : before_{{&before, 1}}, after_{{&after, 1}}, diff_{diff} {
    if (before_.hosts().size() == 1 && after_.hosts().size() == 1 && !before_.hosts()[0].empty() &&
        !after_.hosts()[0].empty()) {
      alias = {before_.hosts()[0], after_.hosts()[0]};
    }
    for (const std::string& name : before_.devices()) {
      devices_.push_back(after_.find_device(alias.translate(name)));
    }
  }

  void compare_cells() {
    std::vector<bool> matched(after_.cells().size());
    for (const Cell& cell : before_.cells()) {
      const Cell* const later = counterpart_of(cell);
      if (later != nullptr) matched[later - after_.cells().data()] = true;
      compare(&cell, later);
    }
    for (std::size_t index = 0; index < matched.size(); ++index) {
      if (!matched[index]) compare(nullptr, &after_.cells()[index]);
    }
    bandwidth_.report(diff_);
    latency_.report(diff_);
  }

  void compare_device_checks() {
    std::set<std::string> failed_before;
    for (const Row& check : before_.device_checks()) {
      if (check.attempt->outcome == Outcome::fail) {
        failed_before.insert(alias.translate(check.attempt->initiator));
      }
    }
    for (const Row& check : after_.device_checks()) {
      const Attempt& attempt = *check.attempt;
      if (attempt.outcome != Outcome::fail) continue;
      const bool again = failed_before.contains(attempt.initiator);
      (again ? diff_.still_failing : diff_.newly_failing)
          .push_back({attempt.initiator, attempt.target, true, attempt.case_name,
                      again ? "failed" : "no fault", "failed", attempt.reason});
    }
  }

  HostAlias alias;

 private:
  [[nodiscard]] const Cell* counterpart_of(const Cell& cell) const {
    const auto initiator = devices_[cell.link.pair.initiator];
    const auto target = devices_[cell.link.pair.target];
    const auto workload = after_.find_case(before_.cases()[cell.workload]);
    if (!initiator || !target || !workload) return nullptr;
    const Pair pair{*initiator, *target};
    const bool undirected = cell.link.undirected;
    return after_.find_cell({undirected ? unordered(pair) : pair, undirected}, *workload);
  }

  void compare(const Cell* earlier, const Cell* later) {
    const CellResult was{earlier};
    const CellResult is{later};
    const AttemptTable& table = later != nullptr ? after_ : before_;
    const Cell& cell = later != nullptr ? *later : *earlier;
    CaseChange change{table.device(cell.link.pair.initiator),
                      table.device(cell.link.pair.target),
                      !cell.link.undirected,
                      table.cases()[cell.workload],
                      was.words(),
                      is.words(),
                      is.fault};
    if (earlier != nullptr && later != nullptr && was.ran() && is.ran()) {
      ++diff_.compared;
      bandwidth_.add(*earlier, *later, change);
      latency_.add(*earlier, *later, change);
      check_same_test(*earlier, *later, is.failed == 0 ? was.failure : nullptr, change);
    }
    if (is.failed > 0) {
      (was.failed > 0 ? diff_.still_failing : diff_.newly_failing).push_back(std::move(change));
    } else if (is.ran() && was.failed > 0) {
      diff_.newly_passing.push_back(std::move(change));
    } else if (!is.ran() && was.planned) {
      if (is.unrun != nullptr) change.detail = is.unrun->reason;
      diff_.lost.push_back(std::move(change));
    }
  }

  // People compare two values of a flag on purpose. But another program does not stand in for the
  // first, and only the same test shows that a failure is `gone`.
  void check_same_test(const Cell& earlier, const Cell& later, const Row* gone,
                       CaseChange& change) {
    const TestedAs was{before_, gone != nullptr ? *gone : earlier.rows.front()};
    const TestedAs is{after_, later.rows.front()};
    std::string why;
    if (!is_same_workload(was, is)) {
      const auto [known, is_new] = differences_.try_emplace(was.digest);
      if (is_new) {
        known->second = "another workload: " + workload_difference(was, is);
        add_once(diff_.notes, "the second run has " + known->second);
      }
      if (gone != nullptr || was.run.made_by("exec")) why = known->second;
    } else if (gone != nullptr && std::ranges::any_of(later.rows, [&](const Row& row) {
                 return row.attempt->has_result() && !MissedLimits{was}.met_by({after_, row});
               })) {
      why = "without meeting " + MissedLimits{was}.text();
    }
    if (why.empty()) return;
    diff_.lost.push_back(change);
    diff_.lost.back().detail = why;
    if (gone != nullptr) change.detail = why;
  }

  const AttemptTable before_;
  const AttemptTable after_;
  RunDiff& diff_;
  std::map<Interned, std::string> differences_;  // by the earlier workload
  SpeedComparison bandwidth_{SpeedFigure::bandwidth};
  SpeedComparison latency_{SpeedFigure::latency};
  std::vector<std::optional<DeviceIndex>> devices_;  // the earlier run's, in the later one
};

bool is_whole(const StoredRun& run) {
  return run.record.state == RunState::complete && !run.damaged;
}

void add_notes(const StoredRun& before, const StoredRun& after, RunDiff& diff) {
  for (const StoredRun* run : {&before, &after}) {
    const std::string& reason = run->record.state_reason;
    if (!is_whole(*run)) {
      diff.notes.push_back(fmt::format("{} is {}{}{}", run->path,
                                       run->damaged ? "damaged" : "incomplete",
                                       reason.empty() ? "" : ": ", reason));
    }
    diff.notes.insert(diff.notes.end(), run->notes.begin(), run->notes.end());
    if (run->record.synthetic) {
      diff.notes.push_back(run->path + " is synthetic, and says nothing about hardware");
    }
  }
  if (diff.compared == 0)
    diff.notes.emplace_back("no case has a result on the same pair in both runs");
  if (before.record.started && after.record.started &&
      after.record.started < before.record.started) {
    diff.notes.emplace_back(
        "the second run is older than the first; the first is still used as the baseline");
  }
}

}  // namespace

RunDiff compare_runs(const StoredRun& before, const StoredRun& after, double tolerance) {
  RunDiff diff{.before = before.path,
               .after = after.path,
               .synthetic = before.record.synthetic || after.record.synthetic,
               .tolerance = tolerance};
  Comparison comparison{before, after, diff};
  comparison.compare_device_checks();
  comparison.compare_cells();
  compare_setups(before.record, after.record, comparison.alias, diff);
  add_notes(before, after, diff);
  if (!diff.newly_failing.empty() || !diff.slower.empty()) {
    diff.verdict = DiffVerdict::regression;
  } else if (diff.lost.empty() && diff.compared > 0 && is_whole(after) && !before.lost.any()) {
    diff.verdict = DiffVerdict::no_regression;
  }
  return diff;
}

double parse_tolerance(std::string_view text) {
  const bool percent = text.ends_with('%');
  const std::string_view digits = trim(text.substr(0, text.size() - (percent ? 1 : 0)));
  double number = -1;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
  // A bare 10 is far more likely to mean 10% than 1,000%, and would then hide every regression.
  if (error != std::errc{} || stop != digits.end() ||
      !(number >= 0 && number < (percent ? 1e6 : 1))) {
    throw InputError(fmt::format(
        "'{}' is neither a percentage, such as 10%, nor a fraction, such as 0.1", text));
  }
  return percent ? number / 100 : number;
}

}  // namespace pairqual
