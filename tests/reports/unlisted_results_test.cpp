// Results files and logs that hold less than their tools ran, or were meant to run.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

std::string outcomes_in(const auto& results) {
  return join(texts_of(results, [](const auto& one) { return name_of(one.outcome); }), " ");
}

TEST(SuiteCounts, WhatIsCountedAndNotListedIsAResult) {
  const std::vector<std::pair<std::string, std::string>> examples{
      {"tests='1' failures='0' errors='' skipped='0'", "pass"},
      {"tests='0'", "pass"},
      {"tests='1' errors='1'", "pass fail"},
      {"Failures='2.0'", "pass fail"},
      {"flakes='1'", "pass fail"},
      {"tests='4'", "pass error"},
      {"disabled='1'", "pass error"},
      {"skips='1'", "pass error"},
      {"failures='some'", "pass error"}};
  for (const auto& [counts, outcomes] : examples) {
    for (const auto& [outer, inner] : {std::pair{counts, counts}, {counts, ""}, {"", counts}}) {
      if (outer == inner && counts == "failures='some'") continue;  // each says so for itself
      EXPECT_EQ(outcomes_in(read_junit(fmt::format(
                    "<testsuites {}><testsuite {}><testcase name='a'/></testsuite></testsuites>",
                    outer, inner))),
                outcomes)
          << outer << '|' << inner;
    }
  }
}

TEST(SuiteCounts, ToolsMayCountMarksOrSubtests) {
  EXPECT_EQ(outcomes_in(read_junit("<testsuite tests='1' failures='2'><testcase name='a'>"
                                   "<failure/><failure/></testcase></testsuite>")),
            "fail");
  EXPECT_EQ(
      outcomes_in(read_junit(
          "<testsuite name='pytest' hostname='h' tests='9'><testcase name='a'/></testsuite>")),
      "pass");
}

TEST(Junit, ATestIsJudgedByAllThatItHolds) {
  const std::string begun =
      "<system-out>[==========] Running 1 test from 1 test suite.\n[ RUN      ] Link.Put\n";
  const std::vector<std::pair<std::string, std::string>> examples{
      {"<skip/>", "skip"},
      {"<failures/>", "pass"},
      {"<steps><step/><step><failure/></step></steps>", "fail"},
      {"<testcase name='b' status='failed'/>", "fail"},
      {begun + "</system-out>", "skip"},
      {"<system-out>[ RUN      ] Link.Put</system-out>", "skip"},
      {begun + "[       OK ] Link.Put\n[  PASSED  ] 1 test.</system-out>", "pass"},
      {begun + "[This part of the test output was removed since it exceeds the threshold of 1024 "
               "bytes.]</system-out>",
       "pass"}};
  for (const auto& [content, outcome] : examples) {
    EXPECT_EQ(outcomes_in(read_junit(fmt::format(
                  "<testsuite><all><testcase name='a'>{}</testcase></all></testsuite>", content))),
              outcome)
        << content;
  }
}

TEST(SuiteCounts, PytestsRerunsAreFound) {
  const auto twice = [](int counted) {
    return outcomes_in(
        read_junit(fmt::format("<testsuite name='pytest' hostname='h' tests='{}'>"
                               "<testcase name='a'/><testcase name='a'/></testsuite>",
                               counted)));
  };
  EXPECT_EQ(twice(1), "fail pass");
  EXPECT_EQ(twice(2), "error pass");
}

TEST(SuiteCounts, GoogleTestsCountsAreCheckedToo) {
  const auto outcomes = [](std::string_view outer, std::string_view inner) {
    return outcomes_in(read_googletest(
        fmt::format(R"({{{}"testsuites":[{{{}"testsuite":[{{"name":"a","status":"RUN"}}]}}]}})",
                    outer, inner)));
  };
  EXPECT_EQ(outcomes(R"("tests":1,)", R"("tests":1,"failures":0,)"), "pass");
  EXPECT_EQ(outcomes(R"("failures":1,)", R"("failures":1,)"), "pass fail");
  EXPECT_EQ(outcomes(R"("tests":7,)", ""), "pass error");
  EXPECT_THROW(read_junit("<testsuites tests='1' name='AllTests'><testsuite name='Link' tests='1'>"
                          "<testcase name='Put' file='g.cpp' line='3'/></testsuite></testsuites>"),
               InputError);
}

constexpr std::string_view passed_group =
    "::group::l3 TestGet (rt=r, dev=2) [PASS 200.0s, devices=[2, 3]]\n"
    "1 passed in 199.00s\n::endgroup::\n";

StoredRun import_beside_a_pass(const std::string& text, const std::string& name = "second.log") {
  const TemporaryFolder folder;
  const std::vector<std::string> paths{folder.path() / "first.log", folder.path() / name};
  std::ofstream{paths[0]}
      << "::group::l3 A (rt=r, dev=2) [PASS 1.0s, devices=[0, 1]]\n1 passed in 1s\n::endgroup::\n";
  std::ofstream{paths[1]} << text;
  return import_files(paths, {}).run;
}

TEST(CiLog, OnlyATestThatHadTimeEnoughHangs) {
  const auto outcome = [](std::string_view test, int limit, int elapsed, std::string_view output) {
    const StoredRun run = import_beside_a_pass(
        fmt::format("{}[pytest] TIMEOUT: session exceeded {}s limit\n::group::HUNG l3 {} (rt=r, "
                    "dev=2) pid=7 devices=[6, 7] elapsed={}.0s\n{}\n::endgroup::\n",
                    passed_group, limit, test, elapsed, output));
    EXPECT_EQ(run.record.state, RunState::incomplete);
    return run.attempts.back().outcome;
  };
  EXPECT_EQ(outcome("TestPut", 1800, 40, ""), Outcome::skip);
  EXPECT_EQ(outcome("TestPut", 1800, 300, ""), Outcome::fail);
  EXPECT_EQ(outcome("TestPut", 60, 40, ""), Outcome::fail);
  EXPECT_EQ(outcome("TestGet", 1800, 300, ""), Outcome::skip);  // it needs 200 s
  EXPECT_EQ(outcome("TestPut", 1800, 4, "timeout, sub_class=stalled"), Outcome::fail);
}

TEST(CiLog, AGroupMarkedPassIsJudgedByItsOutput) {
  const auto outcome = [](std::string_view output) {
    return import_beside_a_pass(
               fmt::format(
                   "::group::l3 B (rt=r, dev=2) [PASS 1.0s, devices=[4, 5]]\n{}\n::endgroup::\n",
                   output))
        .attempts.back()
        .outcome;
  };
  EXPECT_EQ(outcome("2 passed, 1 skipped in 0.50s"), Outcome::pass);
  EXPECT_EQ(outcome("[1,1]<stdout>:1 passed, 1 rerun in 0.50s"), Outcome::fail);
  EXPECT_EQ(outcome("1 error in 0.50s\n1 passed in 0.50s"), Outcome::fail);
  EXPECT_EQ(outcome("[  FAILED  ] Link.Put (3 ms)"), Outcome::fail);
  EXPECT_EQ(outcome("==== test session starts ===="), Outcome::skip);
  EXPECT_EQ(outcome("1..1\nok 1 # SKIP"), Outcome::skip);
}

TEST(CiLog, OneThatIsCutInsideATestIsNoPassAndStopsNothing) {
  const std::string test = fmt::format(
      "[scheduler] START l3 TestGet (rt=r, dev=2) pid=7 devices=[2, 3]\n{}", passed_group);
  for (std::size_t size = 1; size + 1 < test.size(); ++size) {
    const StoredRun run =
        import_beside_a_pass(fmt::format("{}{}", passed_group, test.substr(0, size)));
    const std::string outcomes = outcomes_in(run.attempts);
    EXPECT_TRUE(outcomes == "pass pass skip" ||
                (outcomes == "pass pass" && run.record.state == RunState::incomplete))
        << test.substr(0, size);
  }
}

TEST(CiLog, TroubleOnNoPairMakesTheImportIncomplete) {
  for (const char* trouble :
       {"--- L2 host_build: FAIL rc=139 3.0s ---", "*** FAIL: L2 graph ***",
        "##[error]The operation was canceled.", "=== 2 failed, 9 passed in 4.00s ===",
        "[scheduler] START l3 TestAll (rt=r, dev=4) pid=9 devices=[0, 1, 2, 3]",
        "::group::Run make\ncc -c a.c"}) {
    for (const std::string_view before : {passed_group, {"::group::Set up\n::endgroup::\n"}}) {
      const StoredRun run = import_beside_a_pass(fmt::format("{}{}\n", before, trouble));
      EXPECT_EQ(run.record.state, RunState::incomplete) << trouble;
      EXPECT_THAT(run.record.state_reason, testing::HasSubstr("second.log"));
      EXPECT_THAT(outcomes_in(run.attempts), testing::Not(testing::HasSubstr("fail")));
    }
  }
  for (const char* healthy : {"--- L2 ring: PASS 3.0s ---\n::group::Upload\n::endgroup::\n",
                              "::group::Lint\n::error::a.py: line too long\n::endgroup::\n"}) {
    EXPECT_EQ(import_beside_a_pass(healthy).record.state, RunState::complete) << healthy;
  }
}

TEST(Import, AFileWithNoTestsIsNamedAndStopsNothing) {
  for (const auto& [name, text] :
       {std::pair{"empty.log", ""},
        {"slurm-17.out", "no space left on device\n"},
        {"job", "2026-11-03T08:00:01.1234567Z Waiting for a runner\n"},
        {"gone.log", R"({"message": "Not Found"})"},
        {"gone.txt", "<?xml version='1.0'?><Error><Code>BlobNotFound</Code></Error>"},
        {"none.xml", "<testsuites/>"},
        {"broken.xml",
         "<testsuite><testcase name='t'><error message='collection failure'/>"
         "</testcase></testsuite>"}}) {
    const StoredRun run = import_beside_a_pass(text, name);
    EXPECT_EQ(outcomes_in(run.attempts), "pass");
    EXPECT_EQ(run.record.state, RunState::incomplete);
    EXPECT_THAT(run.record.state_reason, testing::HasSubstr(name));
  }
  EXPECT_THROW(import_beside_a_pass("devices,case,outcome\n5 6,put,maybe\n", "a.txt"), InputError);
}

}  // namespace
}  // namespace pairqual
