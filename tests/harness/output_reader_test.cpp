#include "harness/exec/output_reader.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "base/files.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "harness/runners/results.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

Attempt judged_after_exit_0(ProgramFindings findings, const OutputPatterns& patterns = {}) {
  Attempt attempt;
  judge_command({CommandReport{.exit_code = 0, .ending = "exit 0", .findings = std::move(findings)},
                 std::nullopt},
                {.patterns = patterns}, attempt);
  return attempt;
}

// The output arrives in blocks of any size up to `largest_block`.
Attempt attempt_for_output(std::string_view output, const OutputPatterns& patterns = {},
                           std::size_t largest_block = 40) {
  Random random{output.size()};
  OutputReader reader{patterns};
  while (!output.empty()) {
    const std::string_view block = output.substr(0, 1 + random.below(largest_block));
    reader.add(block);
    output.remove_prefix(block.size());
  }
  return judged_after_exit_0(reader.findings(), patterns);
}

Outcome outcome_of_output(std::string_view output, const OutputPatterns& patterns = {}) {
  return attempt_for_output(output, patterns, 40 + output.size() / 50).outcome;
}

constexpr auto launchers_prefixes =
    names("", "[1,3]<stdout>:", "Tue Dec  1 03:51:38 2026[41,0]<stderr>:",
          "Tue Dec 29 03:51:38 2026<stdout>:", "[prterun-f5n18-100629@1,2]<stdout>: ",
          "[Tue Dec 29 03:51:38 2026][1,0][gpu-7:4711]<stdout>: ", "[2] ",
          " 3: ", "[default0]:", "[default1]:[rank1]: ", "2026-11-03T08:00:01.1234567Z ",
          "[2026-11-03T08:00:01.123Z] [0] ", "2026-11-03T08:00:01.123456Z 01O ",
          "test\tRun it\t2026-11-03T08:00:01.1234567Z ", "Nov 03 08:00:01 ", "[08:00:01] ",
          "2026-11-03 08:00:01,123 ", "[pod/link-0/main] ",
          "Nov 03 08:00:01 node1 link[812]: ", "\x1b[1;32m12: \x1b(B\x1b[m");

constexpr auto likely_prefixes =
    names("node1: ", "10.0.0.7: 3: ", "worker-1  | ", "1793694600 ", "1793694600.123456 ", "INFO ",
          "INFO:root:", "[INFO] ", "2026-11-03 08:00:01,123 - link.run - INFO - ");

std::string with_prefix(const std::string& text, std::string_view prefix) {
  std::string prefixed;
  for (const std::string& line : split(text, '\n')) prefixed += fmt::format("{}{}\n", prefix, line);
  return prefixed;
}

// The files are what the real tools printed. Each name starts with the right outcome.
TEST(OutputReader, TwoRanksMayPrintIntoOneLineAtAnyPlace) {
  const std::vector<std::string> passes{"[==========] Running 1 test from 1 test suite.",
                                        "[ RUN      ] Link.Put", "[       OK ] Link.Put (1 ms)",
                                        "[==========] 1 test from 1 test suite ran. (1 ms total)",
                                        "[  PASSED  ] 1 test."};
  const std::vector<std::string> dies{passes.begin(), passes.begin() + 2};
  std::vector<std::string> fails = dies;
  fails.insert(fails.end(), {"[  FAILED  ] Link.Put (1 ms)", "[  PASSED  ] 1 test."});
  Random random{5};
  const auto beside_a_pass = [&](std::span<const std::string> other) {
    std::array<std::span<const std::string>, 2> ranks{passes, other};
    std::string output;
    while (!ranks[0].empty() || !ranks[1].empty()) {
      auto& lines = ranks.at(random.below(2));
      if (lines.empty()) continue;
      output += lines.front() + (random.below(2) == 0 ? "\n" : "");
      lines = lines.subspan(1);
    }
    return output + "\n";
  };
  for (int turn = 0; turn < 100; ++turn) {
    std::string output = beside_a_pass(passes);
    EXPECT_EQ(outcome_of_output(output), Outcome::pass) << output;
    output = beside_a_pass(fails);
    EXPECT_EQ(outcome_of_output(output), Outcome::fail) << output;
    output = beside_a_pass(dies);
    EXPECT_NE(outcome_of_output(output), Outcome::pass) << output;
  }
}

TEST(ProgramOutput, RealRunnersAreUnderstoodBehindEveryPrefix) {
  const std::filesystem::path folder = TEST_DATA "/output";
  const std::vector<std::string> files = list_folder(folder);
  ASSERT_GT(files.size(), 20U);
  for (const std::string& name : files) {
    const Outcome right = name.starts_with("pass")   ? Outcome::pass
                          : name.starts_with("fail") ? Outcome::fail
                                                     : Outcome::skip;
    const auto expect_behind = [&](std::string_view prefix) {
      const Attempt attempt =
          attempt_for_output(with_prefix(read_input_file(folder / name), prefix));
      EXPECT_EQ(attempt.outcome, right) << name << " behind " << prefix << attempt.reason.str();
    };
    std::ranges::for_each(launchers_prefixes, expect_behind);
    std::ranges::for_each(likely_prefixes, expect_behind);
    if (right == Outcome::skip) continue;
    std::ranges::for_each(names("alpha: ", "[job] ", "alpha\t"), expect_behind);  // unknown ones
  }
}

TEST(ProgramOutput, OnlyBadNewsIsSoughtBehindALikelyPrefix) {
  for (const std::string_view prefix : likely_prefixes) {
    const std::string output = with_prefix("BAD crc", prefix);
    EXPECT_EQ(outcome_of_output(output, {.fault = "^BAD"}), Outcome::fail) << prefix;
    EXPECT_EQ(outcome_of_output(output, {.pass = "^BAD"}), Outcome::skip) << prefix;
  }
  EXPECT_EQ(attempt_for_output("port1: 95 latency: 3", {.bandwidth = ": ([0-9]+)"}).gbps, 95);
}

TEST(ProgramOutput, AFailureOrARerunFails) {
  for (const char* output : {"node7: ===== 4 passed, 1 rerun in 65.10s (0:01:05) =====",
                             "1 subtests failed, 2 passed in 0.03s",
                             "t.py::test_put[5] RERUN    [ 50%]",
                             "test_put failed (1 runs remaining out of 2).",
                             "FAILED (errors=2, skipped=1)",
                             "FAILED (unexpected successes=1)",
                             "--- FAIL: TestPut/large (0.01s)",
                             "FAIL\texample.org/link\t0.012s",
                             "test cases: 3 | 2 passed | 1 failed",
                             "[doctest] test cases:  2 |  1 passed | 1 failed | 0 skipped",
                             "# Out of bounds values : 2 FAILED",
                             "rank 1: check result failed",
                             " Completion with error at client",
                             "Tests run: 4, Failures: 0, Errors: 1, Skipped: 0",
                             "ok put\nnot ok get",
                             "--- FAIL: BenchmarkPut-8",
                             "alpha: 1 passed, 1 error in 0.50s",
                             "3 passed, 1 warning, 1 retried in 0.52s",
                             "2 tests, 0 failures, 1 timed out",
                             "Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Flakes: 1",
                             "*** 1 failure is detected in the test module \"link\""}) {
    EXPECT_EQ(outcome_of_output(output), Outcome::fail) << output;
  }
}

TEST(ProgramOutput, WhatDidNotRunOrDidNotEndIsNoPass) {
  for (const char* output :
       {"1..3\nok 1\nok 2", "ok 1\n1..2", "1..0 # SKIP no card", "1..2\nok 1\nBail out! no card",
        "=== RUN   TestPut\n--- PASS: TestPut (0.00s)\n=== RUN   TestGet",
        "ok  \texample.org/link\t0.004s [no tests to run]",
        "running 2 tests\ntest put ... ok\ntest off ... ignored",
        "# nThread 1 nGpus 8 minBytes 8 maxBytes 64 step: 2(factor)",
        "0 passed, 2 skipped in 0.10s", "No tests ran", "Test project /b\n    Start 1: put",
        "1..3\n# put", "collected 2 items\n\ntest_link.py .", "0 tests, 0 failures",
        "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2",
        // One of two ranks ended.
        "1: test_a (m.T.test_a) ... \n0: test_a (m.T.test_a) ... ok\n0: Ran 1 test in 0.1s\n0: OK",
        "test_a (m.T.test_a) ... test_a (m.T.test_a) ... ok\nRan 1 test in 0.1s\nOK",
        ("0: [==========] Running 1 test from 1 test suite.\n"
         "1: [==========] Running 1 test from 1 test suite.\n0: [  PASSED  ] 1 test."),
        "2 passed in 0.10s\n=== test session starts ==="}) {
    EXPECT_EQ(outcome_of_output(output), Outcome::skip) << output;
  }
}

TEST(ProgramOutput, HealthyOutputIsNotBlamed) {
  for (const char* output :
       {"12 passed, 0 failed, 0 skipped in 2.5s",
        "0 errors in 2.5s",
        "1000 iterations in 2.51s",
        "corrected: 3 errors in 2.5s",
        "100% tests passed, 0 tests failed out of 10",
        "t.py::test_failed_send_is_retried PASSED [100%]\n1 passed, 2 warnings in 0.20s",
        "running 3 tests\nall is well",
        "Total Tests: 7",
        "sizes: 1..4",
        "ERROR: retries (0)",
        "test cases: 2 | 1 passed | 1 failed as expected",
        "# fail 0",
        "ok 1\nok 2\n1..2",
        "[doctest] test cases: 1 | 1 passed | 0 failed | 694 skipped",
        "?   \texample.org/cmd\t[no test files]\nok  \texample.org/link\t0.004s",
        "# nThread 1 nGpus 8 minBytes 8 maxBytes 64\n# Out of bounds values : 0 OK",
        "0 failed, 3 retried in 2.5s",
        "900 sent, 3 retried in 2.5s",
        "12 passed, 0 failed, 3 retried in 2.5s",
        "lanes\n1..16\nall is well",
        "INFO collected 5 items\nall is well",
        "not ok count: 0",
        "ok 1 - reply: not ok 2 is read",
        "Tests run: 4, Failures: 0, Errors: 0, Skipped: 1",
        "FAILED (count=0)",
        "test_a (m.T)test_a (m.T) ...  ... ok\nok\nRan 1 test in 1s\nRan 1 test in 1s",
        "Tests run: 4, Failures: 0, Errors: 0",
        "[0] buffer[1] = 5\n[0] 1 passed in 0.10s"}) {
    const Attempt attempt = attempt_for_output(output);
    EXPECT_EQ(attempt.outcome, Outcome::pass) << output << attempt.reason.str();
  }
}

TEST(ProgramOutput, AnAnchoredPatternMatchesWithAndWithoutThePrefix) {
  for (const std::string_view prefix : launchers_prefixes) {
    EXPECT_EQ(outcome_of_output(with_prefix("BAD crc", prefix), {.fault = "^BAD crc$"}),
              Outcome::fail)
        << prefix;
    EXPECT_EQ(outcome_of_output(with_prefix("no BAD crc", prefix), {.fault = "^BAD"}),
              Outcome::pass)
        << prefix;
    EXPECT_EQ(attempt_for_output(with_prefix("93.5", prefix), {.bandwidth = "([0-9.]+)"}).gbps,
              93.5)
        << prefix;
  }
  EXPECT_EQ(outcome_of_output("[1,1]<stderr>:BAD", {.fault = R"(^\[1,1\]<stderr>:B)"}),
            Outcome::fail);
  EXPECT_EQ(outcome_of_output("[08:00:01] 1: BAD", {.fault = "^1: BAD"}), Outcome::fail);
}

TEST(ProgramOutput, ALineIsReadAsItWasPrinted) {
  for (const char* output :
       {"7%\r8%\rBAD crc\r\n", "BAD crc\rdone   \n", "BAD\r crc", "7%\b\bBAD crc",
        "7%\x1b[2K\x1b[1GBAD crc", "\x1b[?25l\x1b[38:5:9mBAD\x1b[K crc\x1b(B",
        "\x1b]0;title\aBAD \x1b]8;;file:///a\x1b\\crc\x1b]8;;\x1b\\", "\x1b]0;cut off\nBAD crc",
        "\x1b[3\nBAD crc", "[1,0]<stdout>:BAD[1,0]<stdout>: crc",
        "[1,0]<stdout>:BA[1,1]<stdout>:other\n[1,0]<stdout>:D crc\n",
        "[1,0]<stdout>:BAD crc[1,1]<stdout>:other\n", "[1,0]<stdout>:..[1,1]<stderr>:BAD crc\n",
        ("<stdout rank=\"0\">&#027;[31mBA</stdout><stdout rank=\"1\">&lt;&#010;</stdout>\n"
         "<stdout rank=\"0\">D crc&#013;&#010;</stdout>\n"),
        "[0] BA[0] D crc", "[0] ...[1] BAD crc"}) {
    EXPECT_EQ(outcome_of_output(output, {.fault = "^BAD crc$"}), Outcome::fail) << output;
  }
}

TEST(ProgramOutput, AMatchMayLieAnywhereInALongLine) {
  constexpr std::size_t cut = OutputLines::longest_line;
  EXPECT_EQ(outcome_of_output("BAD" + std::string(200'000, '.') + "crc", {.fault = "^BAD.*crc$"}),
            Outcome::fail);
  EXPECT_EQ(outcome_of_output(std::string(cut - 3, '.') + "BAD crc..", {.fault = "BAD crc"}),
            Outcome::fail);
  std::string line(cut + 10, '.');
  line.replace(cut - OutputLines::overlap, 3, "BAD").replace(cut - 3, 3, "crc");
  EXPECT_EQ(outcome_of_output(line, {.fault = "^BAD|crc$"}), Outcome::pass);
}

TEST(ProgramOutput, OnlyAPositiveLastBandwidthPasses) {
  const OutputPatterns patterns{.bandwidth = "rate (.*)"};
  for (const char* last :
       {"0", "-0.0", "0e9", "-3", "nan", "-nan", "inf", "1e999", "0,05", "N/A"}) {
    const Attempt attempt = attempt_for_output(fmt::format("rate 90\nrate {}\n", last), patterns);
    EXPECT_EQ(attempt.outcome, Outcome::skip) << last;
    EXPECT_FALSE(attempt.gbps) << last;
  }
  EXPECT_EQ(attempt_for_output("rate Gb/s\nrate 0.00\nrate 1\rrate 25 \n", patterns).gbps, 25);
}

TEST(ProgramOutput, EachRanksLastBandwidthMustBePositive) {
  const OutputPatterns patterns{.bandwidth = "rate (.*)"};
  for (const char* form : {"[1,{}]<stdout>:rate {}\n", "{}: rate {}\n", "node{}: rate {}\n",
                           "rank {} has rate {}\n", "[08:00:01] [{}] rate {}\n"}) {
    const auto line = [&](int rank, std::string_view rate) {
      return fmt::format(fmt::runtime(form), rank, rate);
    };
    for (const char* rate : {"0", "0,05"})
      EXPECT_EQ(outcome_of_output(line(0, rate) + line(1, "95"), patterns), Outcome::skip) << form;
    EXPECT_EQ(attempt_for_output(line(0, "0") + line(1, "94") + line(0, "95"), patterns).gbps, 95);
  }
  for (const char* healthy :
       {"8: rate 0.00\n65536: rate 95", "08:00:01 [0] rate 0\n08:00:02 [0] rate 95"}) {
    EXPECT_EQ(attempt_for_output(healthy, patterns).gbps, 95) << healthy;
  }
}

TEST(ProgramOutput, APatternThatIsBehindAtTheDeadlineIsGivenUp) {
  Random random{3};
  std::string line(OutputLines::longest_line - 1, 'a');
  for (char& c : line) c = random.chance(0.5) ? 'a' : 'b';
  OutputReader reader{{.fault = "a[ab]{999}c"}};
  reader.set_time_left(Seconds{0});
  reader.add(line);
  const SlowestPattern slowest = reader.findings().slowest_pattern;
  EXPECT_TRUE(slowest.given_up);
  EXPECT_LT(slowest.lag, Regex::default_max_lag / 2);
}

Outcome outcome_with_file(const std::string& name, const std::string& content) {
  const TemporaryFolder folder;
  std::ofstream{folder.path() / name} << content;
  OutputReader reader{{}};
  reader.add_results_in(folder.path());
  return judged_after_exit_0(reader.findings()).outcome;
}

TEST(ResultsFiles, OneThatIsTornAnywhereIsNoPass) {
  const std::string xml =
      R"(<?xml version="1.0"?><!-- x --><testsuite tests="1"><testcase name="a"/></testsuite>)";
  const std::string json =
      R"({"tests": 1, "testsuites": [{"testsuite": [{"name": "a", "status": "RUN"}]}]})";
  for (const auto& [name, whole] : {std::pair{"r.XML", xml}, {"r.json", json}}) {
    EXPECT_EQ(outcome_with_file(name, whole), Outcome::pass);
    for (std::size_t size = 0; size < whole.size(); ++size)
      EXPECT_NE(outcome_with_file(name, whole.substr(0, size)), Outcome::pass) << name << size;
    EXPECT_NE(outcome_with_file(name, std::string(100, '\0')), Outcome::pass);
  }
  EXPECT_EQ(outcome_with_file("topology.xml", "<?xml version='1.0'?><system/>"), Outcome::pass);
  EXPECT_EQ(outcome_with_file("figures.json", R"({"gbps": 3})"), Outcome::pass);
}

}  // namespace
}  // namespace pairqual
