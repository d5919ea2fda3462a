// A summary as a list of tests, one for each pair and case.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "matrix/records/find_case.hpp"
#include "reports/explain/explain.hpp"
#include "reports/render/device_table.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/pair_attempts.hpp"
#include "reports/render/standings.hpp"
#include "reports/render/table_parts.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

using Result = JunitTest::Result;
using Attempts = std::vector<RunAttempt>;

// CI servers refuse larger files. Past this, the pairs that are left become one test a device.
constexpr std::size_t max_tests = 50'000;
constexpr std::size_t max_stories = 20;
constexpr std::size_t max_reasons = 16;
// Where not all fit, so many pairs that were only skipped show why.
constexpr std::size_t max_skipped_alone = 1000;

// The cases that the runs' plans hold for a pair.
class PlannedCases {
 public:
  explicit PlannedCases(Runs runs) : runs_{runs}, indexes_(runs.size()) {
    for (std::size_t run = 0; run < runs.size(); ++run) {
      DeviceIndex index = 0;
      for (const std::string& name : runs[run].record.plan.devices) indexes_[run][name] = index++;
    }
  }

  [[nodiscard]] std::set<std::string_view> of(const PairHealth& pair) const {
    std::set<std::string_view> cases;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const auto from = indexes_[run].find(pair.initiator);
      const auto to = indexes_[run].find(pair.target);
      if (from == indexes_[run].end() || to == indexes_[run].end()) continue;
      const Plan& plan = runs_[run].record.plan;
      if (plan.pairs.contains({from->second, to->second})) {
        cases.insert(plan.cases.begin(), plan.cases.end());
      }
    }
    return cases;
  }

 private:
  Runs runs_;
  std::vector<std::map<std::string_view, DeviceIndex>> indexes_;
};

class TestList {
 public:
  TestList(const Summary& summary, Runs runs)
      : summary_{summary},
        cases_{summary.cases},
        planned_{runs},
        standings_{summary},
        strict_{(!summary.history || summary.verdict == Verdict::fail) &&
                std::ranges::any_of(runs, [](const StoredRun& run) { return run.record.strict; })} {
    for (const PairHealth& pair : summary.pairs) {
      if (pair.directed) continue;
      undirected_[{pair.initiator, pair.target}] = undirected_[{pair.target, pair.initiator}] =
          &pair;
    }
  }

  void add_verdict(Runs runs) {
    JunitTest test{"pairqual", "verdict"};
    test.type = name_of(summary_.verdict);
    test.message =
        summary_.findings.empty() ? verdict_detail(summary_) : summary_.findings.front().summary;
    test.details = verdict_detail(summary_) + "\n" + history_text(summary_, {.width = 100}) +
                   findings_text(summary_, {.width = 100});
    for (const Observation& remark : remarks_of(summary_, runs)) {
      test.details += fmt::format("{}: {}\n", remark.label, remark.text);
      if (!remark.command.empty()) test.details += command_paragraph("  ", remark.command, 100);
    }
    test.details += devices_text(summary_, DeviceRowsShown::few, {.width = 160});
    if (summary_.verdict == Verdict::fail) test.result = Result::failure;
    if (summary_.verdict == Verdict::incomplete) test.result = Result::error;
    tests.push_back(std::move(test));
    for (const UnreadableRun& run : summary_.unreadable_runs) {
      tests.push_back({run.path, "run directory", run.allowed ? Result::skipped : Result::error,
                       "unreadable", run.reason});
    }
    for (const UntestedDevice& device : summary_.untested_devices) {
      tests.push_back(
          {device.device, std::string{device_check_case}, not_run(), "untested", device.reason});
    }
  }

  void add_pair(const PairHealth& pair, const Attempts& attempts) {
    const std::size_t first = tests.size();
    std::unordered_map<Interned, Attempts> by_case;
    for (const RunAttempt& one : attempts) by_case[one.attempt->case_name].push_back(one);
    for (const CaseHealth& health : pair.cases)
      tests.push_back(case_test(pair, health, by_case[health.case_name]));
    if (pair.directed && pair.status != Status::pass) add_cases_not_run(pair);
    const bool green =
        std::ranges::none_of(std::span{tests}.subspan(first), [](const JunitTest& test) {
          return test.result == Result::error || test.result == Result::failure;
        });
    if (tests.size() == first || (green && pair.status == Status::incomplete)) {
      const std::string missing = pair.missing.empty() ? "" : ": " + pair.missing;
      tests.push_back({pair_name(pair), "plan", not_run(), "incomplete",
                       "not every planned attempt gave a result" + missing});
    }
  }

  void add_together(const std::string& initiator, const std::vector<const PairHealth*>& pairs) {
    PairTally tally;
    JunitTest test{initiator, "other pairs"};
    for (const PairHealth* pair : pairs) {
      tally.add(*pair);
      const bool unfinished = pair->status == Status::incomplete ||
                              (pair->status == Status::untested && pair->cases.empty());
      if (standings_.is_failing(*pair) ||
          (strict_ && contains(pair->cases, true, &CaseHealth::slow))) {
        test.result = Result::failure;
      } else if (unfinished && test.result != Result::failure) {
        test.result = not_run();
      }
    }
    if (test.result == Result::pass && tally.passed == 0) test.result = Result::skipped;
    test.type = name_of(tally.worst());
    test.message = fmt::format("{}: {}", tally.count.text(), tally.statuses());
    tests.push_back(std::move(test));
  }

  std::vector<JunitTest> tests;

 private:
  // A history passes only if later runs tested what earlier ones left undone.
  [[nodiscard]] Result not_run() const {
    return summary_.history && summary_.verdict == Verdict::pass ? Result::skipped : Result::error;
  }

  void add_cases_not_run(const PairHealth& pair) {
    const auto both_ways = undirected_.find({pair.initiator, pair.target});
    const std::set<std::string_view> planned = planned_.of(pair);
    for (const std::string& name : summary_.cases) {
      if (!planned.contains(name) || find_case(pair, name, cases_) != nullptr) continue;
      if (both_ways != undirected_.end() && find_case(*both_ways->second, name, cases_) != nullptr)
        continue;
      tests.push_back({pair_name(pair), name, not_run(), "untested", "planned, but did not run"});
    }
  }

  void describe_failure(JunitTest& test, const PairHealth& pair, const CaseHealth& health,
                        const Attempts& attempts) {
    test.result = Result::failure;
    test.message = fmt::format("{} of {} failed", health.failed,
                               count_of(health.passed + health.failed, "attempt"));
    if (const RunAttempt* fault = first_fault_of(attempts)) {
      test.message = fmt::format("{} ({})", fault_line(*fault->attempt), test.message);
      if (stories_++ < max_stories) {
        test.details = story_text(tell_fault(*fault->run, *fault->attempt), 100);
      }
    }
    const PairHistory* history = standings_.of(pair);
    if (history == nullptr || has_failures(present_of(health))) return;
    test.result = health.standing == Standing::cleared ? Result::pass : Result::skipped;
    test.message = history->headline;
  }

  JunitTest case_test(const PairHealth& pair, const CaseHealth& health, const Attempts& attempts) {
    JunitTest test{pair_name(pair), health.case_name};
    test.type = case_result(health);
    std::string reason;
    for (const RunAttempt& one : attempts) {
      test.seconds += total_seconds(*one.run, *one.attempt);
      if (reason.empty()) reason = one.attempt->reason;
    }
    // As times are stored, so that the order of the sum cannot show.
    test.seconds = std::chrono::round<std::chrono::microseconds>(test.seconds);
    if (health.failed > 0) {
      describe_failure(test, pair, health, attempts);
    } else if (health.status == Status::degraded) {
      test.result = strict_ && health.slow ? Result::failure : Result::pass;
      test.message = "degraded: " + short_list(pair.degraded, max_reasons, "; ");
    } else if (health.status != Status::pass) {
      test.result = health.status == Status::incomplete ? not_run() : Result::skipped;
      test.message = reason.empty() ? test.type : fmt::format("{}: {}", test.type, reason);
    }
    return test;
  }

  const Summary& summary_;
  NamePositions cases_;
  PlannedCases planned_;
  PairStandings standings_;
  bool strict_;  // a history that passes has no degraded pair that still counts
  std::map<std::pair<std::string_view, std::string_view>, const PairHealth*> undirected_;
  std::size_t stories_ = 0;
};

// Moves to the front the pairs that get tests of their own, and returns how many they are.
std::size_t choose_alone(const Summary& summary, std::vector<const PairHealth*>& pairs) {
  const std::size_t room = max_tests / std::max<std::size_t>(summary.cases.size(), 1);
  if (pairs.size() <= room) return pairs.size();
  std::size_t alone = 0;
  std::size_t skipped = 0;
  for (const PairHealth*& pair : pairs) {
    if (alone == room || pair->status == Status::pass || pair->status == Status::untested) break;
    const bool only_skipped = pair->status == Status::incomplete && pair->errors == 0;
    if (!only_skipped || ++skipped <= max_skipped_alone) std::swap(pairs[alone++], pair);
  }
  return alone;
}

}  // namespace

std::vector<JunitTest> junit_tests(const Summary& summary, Runs runs) {
  std::vector<const PairHealth*> pairs = all_pairs_worst_first(summary);
  const std::size_t alone = choose_alone(summary, pairs);
  std::unordered_map<Interned, std::vector<const PairHealth*>> together;
  for (const PairHealth* pair : std::span{pairs}.subspan(alone)) {
    together[pair->initiator].push_back(pair);
  }
  pairs.resize(alone);
  const auto attempts = attempts_of(pairs, runs);
  TestList list{summary, runs};
  list.add_verdict(runs);
  for (std::size_t index = 0; index < alone; ++index) list.add_pair(*pairs[index], attempts[index]);
  for (const std::string& initiator : summary.devices) {
    const auto others = together.find(initiator);
    if (others != together.end()) list.add_together(initiator, others->second);
  }
  return std::move(list.tests);
}

}  // namespace pairqual
