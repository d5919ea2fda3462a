#include "reports/input/runner_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {
namespace {

// What a line says.
namespace says {
constexpr unsigned runs = 1U << 0U;    // this runner is at work, so it must end, and show a pass
constexpr unsigned begins = 1U << 1U;  // a session or a test
constexpr unsigned ends = 1U << 2U;
constexpr unsigned plans = 1U << 3U;    // a number of tests, as TAP does
constexpr unsigned reports = 1U << 4U;  // one of those, perhaps before the plan
constexpr unsigned passed = 1U << 5U;
constexpr unsigned failed = 1U << 6U;
constexpr unsigned skipped = 1U << 7U;
constexpr unsigned not_tested = 1U << 8U;
}  // namespace says

struct RunnerRule {
  std::string_view runner;
  unsigned meaning = 0;
  std::string pattern;
};

// Of each runner's rules, the first that matches counts. A rule that can fail a pair must fit
// nothing that a healthy program prints, such as "0 failed".
std::vector<RunnerRule> runner_rules() {
  using namespace says;
  // Also behind a prefix that is not known, such as "node1: " or "worker-1  | ".
  const std::string start = R"((?:^|[:|\]] ))";
  const std::string pytest_start = R"((?:^|= |[:|\]] ))";
  const std::string count = R"(\d+ [a-z]+(?: [a-z]+)?)";
  const std::string took = R"( in [\d.]+ ?s)";
  const auto totals = [&](const std::string& among) {
    return fmt::format("(?:{0}, )*(?:{1})(?:, {0})*{2}", count, among, took);
  };
  const auto progress = [](std::string_view mark) {
    return fmt::format(R"(^(?:\S+\.py )?[.sxXFER]*[{}][.sxXFER]* +\[ *\d+%\]$)", mark);
  };
  return {
      {"pytest", runs | begins, "= test session starts ="},
      {"pytest", runs, R"(^(?:collecting \.\.\. )?collected \d+ items?(?: / \d+ [a-z]+)*$)"},
      {"pytest", failed,
       pytest_start + totals(R"([1-9]\d* (?:subtests? )?(?:failed|reruns?|retried|flaky))")},
      {"pytest", failed, "(?:^|= )" + totals(R"([1-9]\d* errors?)")},
      {"pytest", failed, R"(^(?:FAILED|ERROR|RERUN) \S+\.py::|\.py::\S+ (?:FAILED|ERROR|RERUN)\b)"},
      {"pytest", failed, progress("FER") + R"(|^\S+ failed \(\d+ runs? remaining out of \d+\))"},
      {"pytest", not_tested,
       pytest_start + R"((?:no tests ran|(?:[\d/]+|no) tests? collected(?: \(.*\))?)" +
           R"(|(?:[1-9]\d* (?:skipped|deselected|xfailed|xpassed)(?:, |, \d+ warnings?)*)+))" +
           took},
      {"pytest", not_tested, R"(^(?:!+ .*(?:Exit|Interrupt).* !+$|=+ \d+ warnings?)" + took + ")"},
      {"pytest", not_tested, pytest_start + totals("0 passed")},
      {"pytest", ends | passed | skipped,
       pytest_start + totals(R"([1-9]\d* (?:subtests? )?skipped)")},
      {"pytest", ends | passed, pytest_start + totals(R"([1-9]\d* passed)")},
      {"pytest", skipped, progress("s")},

      {"unittest", runs, R"(^test\w* \(\w+\.[\w.]+\)(?: \.\.\.|$))"},
      {"unittest", failed,
       start + R"((?:FAILED \([a-z ]+=\d|(?:FAIL|ERROR): (?:test|setUp|tearDown)\w* \(\w+\.))"},
      {"unittest", not_tested, "Ran 0 tests in|NO TESTS RAN"},
      {"unittest", skipped, R"(OK \((?:[a-z ]+=\d+, )?skipped=)"},
      {"unittest", passed, R"(Ran \d+ tests? in )"},

      // Ranks' output is interleaved, so these marks need not start their line.
      {"GoogleTest", not_tested, R"(\[SKIP\]|\[  PASSED  \] 0 tests)"},
      {"GoogleTest", runs, R"(^Running main\(\) from \S*g(?:test|mock)_main)"},
      {"GoogleTest", runs | begins, R"(\[==========\] Running \d+ tests? from )"},
      {"GoogleTest", ends | passed, R"(\[  PASSED  \] \d+ test)"},
      {"GoogleTest", failed, R"(\[  FAILED  \] [^0]|^\S+:\d+: Failure$)"},
      {"GoogleTest", skipped, R"(\[  SKIPPED \] [^0]|^\S+:\d+: Skipped$)"},

      {"CTest", runs | begins, "^Test project /"},
      {"CTest", failed,
       R"(Test +#\d+: .*\*\*\*(?:Failed|Timeout|Exception)|The following tests FAILED:)"
       R"(|\d% tests passed, [1-9]\d* tests? failed)"},
      {"CTest", not_tested, "No tests were found"},
      {"CTest", skipped,
       R"(Test +#\d+: .*\*\*\*(?:Skipped|Not Run)|The following tests did not run:)"},
      {"CTest", runs, R"(^\d+/\d+ Test +#\d+: )"},
      {"CTest", ends | passed, "100% tests passed"},

      {"TAP", runs, R"(^TAP version \d+$)"},
      {"TAP", not_tested, R"(^(?:1\.\.0(?: *#|$)|Bail out!|Result: NOTESTS$))"},
      {"TAP", runs | plans, R"(^1\.\.\d{1,9}(?: *#|$))"},
      {"TAP", reports, R"(^not ok .*# *(?i:todo)\b)"},
      {"TAP", reports | skipped, R"(^(?:not )?ok .*# *(?i:skip))"},
      {"TAP", failed, R"(^(?:not ok(?: \d| - |$)|Result: FAIL$|# (?i:fail):? +[1-9]))"},
      {"TAP", reports | passed, "^ok(?: |$)"},

      {"go test", runs | begins, "^=== RUN   Test"},
      {"go test", ends | passed, "--- PASS: Test"},
      {"go test", ends | skipped, "--- SKIP: Test"},
      {"go test", failed, R"(--- FAIL: \w+\S* \(\d|^FAIL\t\S+[\t ](?:[\d.]+s$|\[\w+ failed\]))"},
      {"go test", runs, R"(\[no test(?:s to run| files)\]$|^testing: warning: no tests to run$)"},
      {"go test", passed, R"(^ok\s+\S+\s+(?:[\d.]+s|\(cached\)))"},

      {"cargo test", begins, R"(^running \d+ tests?$)"},
      {"cargo test", failed, R"(test result: FAILED\. |^test \S+ \.\.\. FAILED$)"},
      {"cargo test", runs | ends, R"(test result: ok\. 0 passed; 0 failed; \d+ ignored; 0 meas)"},
      {"cargo test", runs | ends | passed, R"(test result: ok\. \d+ passed)"},
      {"cargo test", runs, R"(^(?:test \S+ \.\.\. ignored|Running (?:unittests )?\S+\.rs \())"},

      {"Catch2", failed, R"(^(?:\[doctest\] )?test cases: .*\| +[1-9]\d* failed(?: +\||$))"},
      {"Catch2", not_tested, R"(^(?:No tests ran$|\[doctest\] test cases: +0 \|))"},
      {"Catch2", skipped, R"(^test cases: .*\| +[1-9]\d* skipped)"},
      {"JUnit", failed, R"((?:Tests run|Checks): \d+, +Failures: (?:0, Errors: )?[1-9])"},
      {"Boost.Test", failed, R"(^\*\*\* \d+ failures? (?:is|are) detected )"},

      {"nccl-tests", runs | begins, R"(^# +nThread \d+ nGpus \d+ minBytes )"},
      {"nccl-tests", ends | passed, R"(# Out of bounds values *: \d+ OK)"},
      {"nccl-tests", failed, R"(# Out of bounds values *: \d+ FAILED|Test (?:NCCL|CUDA) failure )"},
      {"hccl_test", failed, "check result failed"},
      {"perftest", failed,
       start + "(?:Completion with error at (?:client|server)|Failed to complete run_iter)"},
  };
}

// The 3 of "1..3".
std::int64_t planned_tests(std::string_view line) {
  const std::string_view count = line.substr(3, line.find_first_of(" #") - 3);
  return static_cast<std::int64_t>(to_number(count).value_or(0));
}

// Without the rows of = signs around pytest's lines.
std::string quoted_line(std::string_view line) {
  if (line.starts_with('=') && line.ends_with('=')) {
    line = line.substr(0, line.find_last_not_of('=') + 1);
    line.remove_prefix(std::min(line.find_first_not_of('='), line.size()));
  }
  return message_line(line);
}

}  // namespace

std::optional<std::string_view> after_prefix(std::string_view line) {
  static const BuiltInRegex prefix{[] {
    const std::string clock = R"(\d\d:\d\d:\d\d(?:[.,]\d+)?)";
    const std::string time =
        fmt::format(R"((?:[A-Z][a-z][a-z] [A-Z][a-z][a-z] [ \d]?\d {0}(?: [A-Z]+)? \d{{4}})"
                    R"(|(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z][a-z] [ \d]?\d )?{0})"
                    R"((?:Z| ?[+-]\d\d:?\d\d| UTC)?))",
                    clock);
    return fmt::format(
        "^(?:{})",
        join(
            std::array<std::string, 5>{
                R"((?:\[[^\]]*\]){0,3}<std(?:out|err|diag)>:? ?)",   // Open MPI
                R"(\[(?:\d+|\d+,\d+|(?:default|rank) ?\d+)\]:? ?)",  // MPICH, torchrun
                R"( *\d+: )",                                        // srun, ctest -V
                // Also behind the columns of `gh run view`, and with GitLab's stream number.
                R"((?:[^\t]*\t[^\t]*\t)?)" + time + R"((?: \d\d[OE][ +]|:? |\t)?)",
                R"(\[(?:)" + time + R"(| *\d+\.\d+)\]:? ?)"},
            "|"));
  }()};
  constexpr std::size_t longest_prefix = 512;
  const auto found = prefix.find(line.substr(0, longest_prefix));
  if (!found) return std::nullopt;
  return line.substr(found->size());
}

std::string_view without_prefixes(std::string_view line) {
  for (int count = 0; count < max_line_prefixes; ++count) {
    const auto rest = after_prefix(line);
    if (!rest) break;
    line = *rest;
  }
  return line;
}

bool RunnerOutput::take(std::string_view line) {
  static const std::vector<RunnerRule> rules = runner_rules();
  static const BuiltInRegexSet patterns{texts_of(rules, &RunnerRule::pattern)};
  line = trim(line);
  unsigned all = 0;
  std::string_view matched;
  for (const int position : patterns.matches(line)) {
    const RunnerRule& rule = rules[position];
    if (rule.runner == matched) continue;
    matched = rule.runner;
    all |= rule.meaning;
    Progress& runner = runners_[rule.runner];
    const auto means = [&](unsigned what) { return (rule.meaning & what) != 0; };
    if (means(says::runs | says::skipped) && runner.first_line.empty())
      runner.first_line = quoted_line(line);
    if (means(says::begins)) ++runner.open;
    if (means(says::plans)) runner.open += planned_tests(line);
    if (means(says::reports) || (means(says::ends) && runner.open > 0)) --runner.open;
    runner.passed = runner.passed || means(says::passed);
  }
  if ((all & says::failed) != 0) failed_ = quoted_line(line);
  if ((all & says::skipped) != 0) skipped_ = quoted_line(line);
  if ((all & says::not_tested) != 0 && not_tested_.empty()) not_tested_ = quoted_line(line);
  return (all & says::not_tested) != 0;
}

std::string RunnerOutput::unfinished() const {
  for (const auto& [name, runner] : runners_) {
    if (runner.first_line.empty() || (runner.passed && runner.open <= 0)) continue;
    return fmt::format(
        "{} {}, after '{}'", name,
        runner.open > 0 ? "did not finish its tests" : "did not report that its tests passed",
        runner.first_line);
  }
  return {};
}

bool RunnerOutput::shows_a_pass() const {
  return std::ranges::any_of(runners_, [](const auto& entry) { return entry.second.passed; });
}

}  // namespace pairqual
