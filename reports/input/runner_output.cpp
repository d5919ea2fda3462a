#include "reports/input/runner_output.hpp"

#include <fmt/format.h>

#include <algorithm>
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
constexpr unsigned hints = 1U << 9U;  // any program may print it, so other text outweighs it
}  // namespace says

// The number that the pattern's group finds, or 0.
std::int64_t count_in(std::string_view line, const BuiltInRegex& pattern) {
  return static_cast<std::int64_t>(to_number(pattern.find(line).value_or("")).value_or(0));
}

std::int64_t stated_tests(std::string_view line) {
  static const BuiltInRegex all{R"((?:^1\.\.|Ran |Tests run: )(\d{1,9}))"};
  static const BuiltInRegex skipped{R"(Tests run: .*, Skipped: (\d{1,9}))"};
  return count_in(line, all) - count_in(line, skipped);
}

// unittest leaves its line open while a test runs, so one line may hold the tests of many ranks.
std::int64_t named_tests(std::string_view line) {
  static const BuiltInRegex names{R"(^(?:test\w* \(\w+\.[\w.]+\)| \.\.\. |ok)+)"};
  return std::ranges::count(names.find(line).value_or(""), '(');
}

struct RunnerRule {
  std::string_view runner;
  unsigned meaning = 0;
  std::string pattern;
  std::int64_t (*tests)(std::string_view line) = nullptr;  // how many it is about, if not one
};

// Of each runner's rules, the first that matches counts. A rule that can fail a pair must fit
// nothing that a healthy program prints, such as "0 failed".
std::vector<RunnerRule> runner_rules() {
  using namespace says;
  // Also behind a prefix that is not known, such as "alpha: " or "[job] ".
  const std::string start = R"((?:^|[:|\]] +|\t))";
  const std::string pytest_start = "(?:= |" + start + ")";
  const std::string count = R"(\d+ [a-z]+(?: [a-z]+)?)";
  const std::string took = R"( in [\d.]+ ?s)";
  const auto totals = [&](const std::string& among) {
    return fmt::format("(?:{0}, )*(?:{1})(?:, {0})*{2}", count, among, took);
  };
  // Programs retry transfers too. pytest's own line starts with an outcome, and has no count of 0.
  const std::string trouble_after_a_pass =
      fmt::format(R"([1-9]\d* (?:x?passed|skipped|xfailed){0})"
                  R"(, [1-9]\d* (?:reruns?|retried|flaky|errors?){0}{1})",
                  R"((?:, [1-9]\d* [a-z]+(?: [a-z]+)?)*)", took);
  const auto progress = [&](std::string_view mark) {
    return fmt::format(R"({}(?:\S+\.py )?[.sxXFER]*[{}][.sxXFER]* +\[ *\d+%\]$)", start, mark);
  };
  return {
      {"pytest", runs | begins, "= test session starts ="},
      {"pytest", runs | hints,
       R"(^(?:collecting \.\.\. )?collected \d+ items?(?: / \d+ [a-z]+)*$)"},
      {"pytest", failed, pytest_start + totals(R"([1-9]\d* (?:subtests? )?failed)")},
      {"pytest", failed, pytest_start + trouble_after_a_pass},
      {"pytest", failed, "(?:^|= )" + totals(R"([1-9]\d* errors?)")},
      {"pytest", failed,
       start + R"((?:FAILED|ERROR|RERUN) \S+\.py::|\.py::\S+ (?:FAILED|ERROR|RERUN)\b)"},
      {"pytest", failed, progress("FER") + R"(|\S failed \(\d+ runs? remaining out of \d+\))"},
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
      {"pytest", 0, R"(^\S+\.py(?:::| [.sxX]+(?: |$)|$))"},  // confirms a hint

      {"unittest", runs | begins, R"(^(?:test\w* \(\w+\.[\w.]+\))+(?: \.\.\.|$))", named_tests},
      {"unittest", failed,
       start + R"((?:FAILED \([a-z ]+=[1-9]|(?:FAIL|ERROR): (?:test|setUp|tearDown)\w* \(\w+\.))"},
      {"unittest", not_tested, "Ran 0 tests in|NO TESTS RAN"},
      {"unittest", skipped, R"(OK \((?:[a-z ]+=\d+, )?skipped=)"},
      {"unittest", ends | passed, R"(Ran \d+ tests? in )", stated_tests},

      // Ranks' output is interleaved, so these marks need not start their line.
      {"GoogleTest", not_tested, R"(\[SKIP\]|\[  PASSED  \] 0 tests)"},
      {"GoogleTest", runs, R"(^Running main\(\) from \S*g(?:test|mock)_main)"},
      {"GoogleTest", runs | begins, R"(\[==========\] Running \d+ tests? from )"},
      {"GoogleTest", ends | passed, R"(\[  PASSED  \] \d+ test)"},
      {"GoogleTest", failed, R"(\[  FAILED  \] [^0]|\S:\d+: Failure$)"},
      {"GoogleTest", skipped, R"(\[  SKIPPED \] [^0]|^\S+:\d+: Skipped$)"},
      {"a GoogleTest program", runs | begins, R"(\[ RUN      \] \S+\.)"},
      {"a GoogleTest program", ends | passed, R"(\[       OK \] )"},
      {"a GoogleTest program", ends, R"(\[  SKIPPED \] \S+\.)"},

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
      {"TAP", runs | plans | hints, R"(^1\.\.\d{1,9}(?: *#|$))", stated_tests},
      {"TAP", reports, start + R"(not ok .*# *(?i:todo)\b)"},
      {"TAP", reports | skipped, start + R"((?:not )?ok .*# *(?i:skip))"},
      {"TAP", reports | passed, "^ok(?: |$)"},
      {"TAP", hints, R"(^not ok(?: +| [a-z ]*[:=] *)0\b)"},  // a counter
      {"TAP", failed,
       R"(^(?:not ok(?: |$)|Result: FAIL$|# (?i:fail|cancelled):? +[1-9])|)" + start +
           R"(not ok [1-9]\d*(?: |$))"},

      {"bats", failed,
       start +
           R"(\d+ tests?, (?:[1-9]\d* failures?(?:,| in |$)|0 failures,.* [1-9]\d* timed out))"},
      {"bats", not_tested, start + R"((?:0 tests, 0 failures$|\d+ tests?, .* [1-9]\d* not run))"},
      {"bats", skipped, start + R"(\d+ tests?, 0 failures, [1-9]\d* skipped)"},
      {"bats", passed, "(?:^|\\d )✓ "},

      {"node", failed, "ℹ (?:fail|cancelled) [1-9]\\d*$"},
      {"node", not_tested, "ℹ pass 0$"},
      {"node", skipped, "ℹ skipped [1-9]\\d*$"},
      {"node", passed, "ℹ pass \\d+$"},

      {"go test", runs | begins, "^=== RUN   Test"},
      {"go test", ends | passed, "--- PASS: Test"},
      {"go test", ends | skipped, "--- SKIP: Test"},
      {"go test", skipped, "--- SKIP: Benchmark"},
      {"go test", failed,
       R"(--- FAIL: (?:Benchmark|\w+\S* \(\d)|\bFAIL\t\S+[\t ](?:[\d.]+s$|\[\w+ failed\]))"},
      {"go test", runs, R"(\[no test(?:s to run| files)\]$|^testing: warning: no tests to run$)"},
      {"go test", passed, R"(^ok\s+\S+\s+(?:[\d.]+s|\(cached\)))"},

      {"cargo test", begins, R"(^running \d+ tests?$)"},
      {"cargo test", failed, R"(test result: FAILED\. |\btest \S+ \.\.\. FAILED$)"},
      {"cargo test", runs | ends, R"(test result: ok\. 0 passed; 0 failed; \d+ ignored; 0 meas)"},
      {"cargo test", runs | ends | passed, R"(test result: ok\. \d+ passed)"},
      {"cargo test", runs, R"(^(?:test \S+ \.\.\. ignored|Running (?:unittests )?\S+\.rs \())"},

      {"Catch2", failed, start + R"(test cases: .*\| +[1-9]\d* failed(?: +\||$))"},
      {"Catch2", not_tested, R"(^(?:No tests ran$|\[doctest\] test cases: +0 \|))"},
      {"Catch2", skipped, R"(^test cases: .*\| +[1-9]\d* skipped)"},
      {"JUnit", failed, R"((?:Tests run|Checks): \d+, +Failures: (?:0, Errors: )?[1-9])"},
      {"JUnit", failed, R"(Tests run: \d+, .*, Flakes: [1-9])"},
      {"JUnit", runs | passed, R"(Tests run: \d+, +Failures: 0)", stated_tests},
      {"Boost.Test", failed, R"(\*\*\* [1-9]\d* failures? (?:is|are) detected )"},

      {"nccl-tests", runs | begins, R"(^# +nThread \d+ nGpus \d+ minBytes )"},
      {"nccl-tests", ends | passed, R"(# Out of bounds values *: \d+ OK)"},
      {"nccl-tests", failed, R"(# Out of bounds values *: \d+ FAILED|Test (?:NCCL|CUDA) failure )"},
      {"hccl_test", failed, "check result failed"},
      {"perftest", failed,
       start + "(?:Completion with error at (?:client|server)|Failed to complete run_iter)"},
  };
}

// Without the rows of = signs around pytest's lines.
std::string quoted_line(std::string_view line) {
  if (line.starts_with('=') && line.ends_with('=')) {
    line = line.substr(0, line.find_last_not_of('=') + 1);
    line.remove_prefix(std::min(line.find_first_not_of('='), line.size()));
  }
  return message_line(line);
}

constexpr std::size_t longest_prefix = 512;

// What says when a line was printed, or how much it matters.
std::string stamps(Prefixes which) {
  const std::string time =
      fmt::format(R"((?:[A-Z][a-z][a-z] [A-Z][a-z][a-z] [ \d]?\d {0}(?: [A-Z]+)? \d{{4}})"
                  R"(|(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z][a-z] [ \d]?\d )?{0})"
                  R"((?:Z| ?[+-]\d\d:?\d\d| UTC)?))",
                  R"(\d\d:\d\d:\d\d(?:[.,]\d+)?)");
  // Also behind the columns of `gh run view`, with GitLab's stream number, and as journalctl has
  // it.
  std::string sure = fmt::format(
      R"((?:(?:[^\t]*\t[^\t]*\t)?{0}(?: \d\d[OE][ +]|:? |\t)?|\[(?:{0}| *\d+\.\d+)\]:? ?))"
      R"((?:[\w.-]+ [\w.@/-]+\[\d+\]: )?)",
      time);
  if (which == Prefixes::sure) return sure;
  return fmt::format(
      R"({0}|[12]\d{{9}}(?:\d{{3}}|\.\d+)?:?[ \t])"
      R"(|(?:- (?:[\w.]+ - )?|\| )?(?:\[{1} *\]:? *|{1}(?::[\w.]+:|:? +(?:[-|] )?)))",
      sure, "(?:INFO|DEBUG|WARN|WARNING)");
}

// What says who printed it.
std::string labels(Prefixes which) {
  std::string sure =
      R"((?:\[[^\]]*\]){0,3}<std(?:out|err|diag)>:? ?)"               // Open MPI
      R"(|\[(?:\d+|\d+,\d+|(?:default|rank) ?\d+|pod/[^\]]+)\]:? ?)"  // MPICH, torchrun, kubectl
      R"(| *\d+: )";                                                  // srun, ctest -V
  if (which == Prefixes::sure) return sure;
  // pdsh and Compose. With no digit, it is far more often an ordinary word.
  return sure + R"(|[A-Za-z\d.-]*\d[A-Za-z\d.-]*:(?: |$)|[\w.-]+-\d+ +\| )";
}

BuiltInRegex prefix_pattern(Prefixes which) {
  return BuiltInRegex{fmt::format("^(?:{}|{})", stamps(which), labels(which))};
}

}  // namespace

std::optional<std::string_view> after_prefix(std::string_view line, Prefixes which) {
  static const BuiltInRegex sure = prefix_pattern(Prefixes::sure);
  static const BuiltInRegex likely = prefix_pattern(Prefixes::likely);
  const auto found = (which == Prefixes::sure ? sure : likely).find(line.substr(0, longest_prefix));
  if (!found) return std::nullopt;
  return line.substr(found->size());
}

std::string_view without_prefixes(std::string_view line) {
  for (int count = 0; count < max_line_prefixes; ++count) {
    const auto rest = after_prefix(line, Prefixes::likely);
    if (!rest) break;
    line = *rest;
  }
  return line;
}

std::string writer_of(std::string_view line) {
  static const BuiltInRegex stamp{fmt::format("^(?:{})", stamps(Prefixes::likely))};
  static const BuiltInRegex rank{R"((?i)\brank[ =]?\d{1,9})"};
  std::string writer;
  for (int count = 0; count < max_line_prefixes; ++count) {
    const auto rest = after_prefix(line, Prefixes::likely);
    if (!rest) break;
    const std::string_view prefix = line.substr(0, line.size() - rest->size());
    if (!stamp.matches(prefix)) writer += trim(prefix.substr(0, prefix.find("<std")));
    line = *rest;
  }
  return writer.append(rank.find(line).value_or(""));
}

std::string_view take_first_report(std::string_view& line) {
  static const BuiltInRegex second_mark{fmt::format(
      "{0}.*?({0})", R"(\[(?:={10}|-{10}| RUN {6}| {7}OK |  (?:PASSED |FAILED |SKIPPED) )\] )")};
  const auto next = line.find("] ") == line.rfind("] ") ? std::nullopt : second_mark.find(line);
  const std::string_view first = line.substr(0, next ? next->data() - line.data() : line.size());
  line.remove_prefix(first.size());
  return first;
}

bool RunnerOutput::take(std::string_view line) {
  bool not_tested = false;
  while (!line.empty()) not_tested = take_report(take_first_report(line)) || not_tested;
  return not_tested;
}

bool RunnerOutput::take_report(std::string_view line) {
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
    const std::int64_t tests = rule.tests == nullptr ? 1 : rule.tests(line);
    if (means(says::begins | says::plans)) runner.open += tests;
    if (means(says::reports)) runner.open -= tests;
    if (means(says::ends)) runner.open = std::max<std::int64_t>(runner.open - tests, 0);
    runner.passed = runner.passed || (means(says::passed) && tests > 0);
    runner.sure = runner.sure || !means(says::hints);
  }
  other_text_ = other_text_ || (matched.empty() && !line.empty() && !line.starts_with('#'));
  if ((all & says::failed) != 0) failed_ = quoted_line(line);
  if ((all & says::skipped) != 0) skipped_ = quoted_line(line);
  if ((all & says::not_tested) != 0 && not_tested_.empty()) not_tested_ = quoted_line(line);
  return (all & says::not_tested) != 0;
}

std::string RunnerOutput::unfinished() const {
  for (const auto& [name, runner] : runners_) {
    if (runner.first_line.empty() || (runner.passed && runner.open <= 0)) continue;
    if (!runner.sure && other_text_) continue;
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
