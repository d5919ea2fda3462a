// When a stall is called, which end's stop is the cause, and what a pair runs next.
#include <gmock/gmock.h>

#include "cases/catalogue.hpp"
#include "harness/conductor/pair_tasks.hpp"
#include "harness/runners/results.hpp"
#include "harness/worker/stall_watch.hpp"
#include "matrix/findings/native_cases.hpp"
#include "tests/harness/support/two_ends.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr StallWatch::TimePoint start{1h};

// Probes as the engine does, for a minute. Gives the time at which a stall is called.
std::optional<Seconds> stall_called(const std::function<std::uint64_t(Seconds)>& landed_at) {
  StallWatch watch;
  watch.on_progress(start);
  for (auto time = 0ms; time < 1min; time += 10ms) {
    if (watch.begin_probe(start + time) && watch.on_answer(landed_at(time), 2s, start + time)) {
      return time;
    }
  }
  return std::nullopt;
}

TEST(StallWatch, CallsAStallSoonAfterTheTimeoutAndNeverBefore) {
  EXPECT_EQ(stall_called([](Seconds) { return 0; }), 2s);
  const auto called = stall_called([](Seconds time) { return time < 1s ? 0 : 5; });
  EXPECT_GE(called, 3s);
  EXPECT_LE(called, 3s + 2 * StallWatch::probe_interval);
}

TEST(StallWatch, SlowDataThatKeepsLandingIsNoStall) {
  EXPECT_EQ(stall_called([](Seconds time) { return static_cast<std::uint64_t>(time / 1.5s); }),
            std::nullopt);
}

TEST(StallWatch, ALateAnswerToAnEarlyQuestionIsNoStall) {
  StallWatch watch;
  watch.on_progress(start);
  ASSERT_TRUE(watch.begin_probe(start + 200ms));
  EXPECT_FALSE(watch.begin_probe(start + 5s)) << "one question at a time";
  EXPECT_EQ(watch.on_answer(0, 2s, start + 10s), std::nullopt);
  ASSERT_TRUE(watch.begin_probe(start + 10s));
  EXPECT_EQ(watch.on_answer(0, 2s, start + 11s), 11s);
}

TEST(StallWatch, ACompletionWhileAskingCancelsTheStall) {
  StallWatch watch;
  watch.on_progress(start);
  ASSERT_TRUE(watch.begin_probe(start + 3s));
  watch.on_progress(start + 3100ms);
  EXPECT_EQ(watch.on_answer(0, 2s, start + 3200ms), std::nullopt);
}

EndReport faulty(End end, FaultKind kind, bool local) {
  return {.end = end,
          .stop_cause = StopCause{.fault = Fault{.kind = kind, .end = end}, .local = local},
          .halted = true};
}

EndReport hindered(End end, const Error& error) {
  return {.end = end, .stop_cause = StopCause{.local = true, .error = error}, .halted = true};
}

Judged judge(const EndReport& first, const EndReport& second, const SpeedLimits& limits = {},
             const std::string& case_name = "put.1k", bool named = false) {
  EndReports reports;
  reports.add(EndReport{first});
  reports.add(EndReport{second});
  Judged judged{.attempt = {.initiator = "host/near", .target = "host/far"}};
  judged.evidence = judge_attempt(reports, built_in(case_name), named, limits, judged.attempt);
  return judged;
}

TEST(Precedence, AHangOrCrashIsTheCauseOfThePeersEarlierErrors) {
  for (const FaultKind cause : {FaultKind::hang, FaultKind::crash, FaultKind::connect}) {
    for (const FaultKind effect : {FaultKind::stall, FaultKind::completion_error}) {
      const Judged judged =
          judge(faulty(End::initiator, effect, false), faulty(End::target, cause, true));
      ASSERT_EQ(judged.attempt.fault, cause);
      EXPECT_EQ(judged.attempt.failed_end, End::target);
      EXPECT_EQ(judged.evidence->consequences.at(0).kind, effect);
    }
  }
}

TEST(Precedence, AWorkerKilledFromOutsideExplainsItsPeersStallButNoWrongData) {
  EndReport killed = hindered(End::target, environment_error("killed", "find out why"));
  killed.stop_cause.value().killed = true;
  for (const FaultKind effect : {FaultKind::stall, FaultKind::completion_error}) {
    const EndReport peer = faulty(End::initiator, effect, false);
    for (const Judged& judged : {judge(peer, killed), judge(killed, peer)}) {
      EXPECT_EQ(judged.attempt.outcome, Outcome::error);
      EXPECT_EQ(judged.attempt.failed_end, End::target);
    }
  }
  EXPECT_EQ(judge(killed, faulty(End::initiator, FaultKind::data_mismatch, false)).attempt.fault,
            FaultKind::data_mismatch);
  EXPECT_EQ(judge(killed, faulty(End::initiator, FaultKind::crash, true)).attempt.fault,
            FaultKind::crash);
}

TEST(Catalogue, FindingsKnowEveryCaseThatRunsOnOnePair) {
  std::vector<std::string> cases;
  for (const Case& one : catalogue()) {
    if (one.load == Load::none) cases.push_back(one.name);
  }
  EXPECT_THAT(cases, testing::UnorderedElementsAreArray(native_pair_cases));
}

TEST(Precedence, OfTwoLikeFaultsTheFirstToArriveIsTheCause) {
  const EndReport stall = faulty(End::initiator, FaultKind::stall, false);
  const EndReport mismatch = faulty(End::target, FaultKind::data_mismatch, false);
  EXPECT_EQ(judge(stall, mismatch).attempt.fault, FaultKind::stall);
  EXPECT_EQ(judge(mismatch, stall).attempt.fault, FaultKind::data_mismatch);
  EXPECT_EQ(judge(stall, mismatch).attempt.failed_end, std::nullopt);
}

TEST(Precedence, WhenNeitherEndReachesTheOtherNeitherIsBlamed) {
  const Judged judged = judge(faulty(End::target, FaultKind::connect, false),
                              faulty(End::initiator, FaultKind::connect, false));
  EXPECT_EQ(judged.evidence.value().first_fault.end, End::initiator);
  EXPECT_EQ(judged.attempt.failed_end, std::nullopt);
}

TEST(Precedence, AnEnvironmentErrorExplainsAFailedConnectionButHidesNoOtherFault) {
  const EndReport error = hindered(End::target, environment_error("no GID", "add an address"));
  const Judged excused = judge(faulty(End::initiator, FaultKind::connect, false), error);
  EXPECT_EQ(excused.attempt.outcome, Outcome::error);
  EXPECT_EQ(excused.attempt.remedy, "add an address");
  EXPECT_EQ(excused.attempt.failed_end, End::target);
  EXPECT_FALSE(excused.evidence);
  EXPECT_EQ(judge(error, faulty(End::initiator, FaultKind::data_mismatch, false)).attempt.outcome,
            Outcome::fail);
  EXPECT_EQ(judge(error, hindered(End::initiator, environment_error("", ""))).attempt.failed_end,
            std::nullopt);
}

TEST(Judging, WhatADeviceCannotDoIsASkipIfItWasNamedOrIsAQuickCase) {
  const EndReport lacking = hindered(End::target, unsupported("needs atomics"));
  EXPECT_EQ(judge(lacking, {}, {}, "atomic.fetch-add").attempt.outcome, Outcome::not_applicable);
  EXPECT_EQ(judge(lacking, {}, {}, "atomic.fetch-add", true).attempt.outcome, Outcome::skip);
  EXPECT_EQ(judge(lacking, {}).attempt.outcome, Outcome::skip);
}

TEST(Judging, FiguresAreHeldToTheLimitsAndDroppedAtAFault) {
  const EndReport near{.measured = {.bytes_verified = 8, .gbps = 40, .latency = Latency{5, 6, 7}}};
  const EndReport far{.end = End::target, .measured = {.bytes_verified = 1024}};
  const Attempt passed = judge(near, far, {.min_gbps = 40, .max_latency_us = 5}).attempt;
  EXPECT_EQ(passed.outcome, Outcome::pass);
  EXPECT_EQ(passed.bytes_verified, 1032);
  EXPECT_EQ(judge(near, far, {.min_gbps = 41}).attempt.fault, FaultKind::slow);
  EXPECT_THAT(judge(near, far, {.max_latency_us = 4}).attempt.reason, HasSubstr("--max-latency"));
  EXPECT_EQ(judge(near, faulty(End::target, FaultKind::data_mismatch, false)).attempt.gbps,
            std::nullopt);
}

// Works through the tasks of four cases. Gives each task as its case's number, with "r" for a
// retest and "-" for a skip.
std::vector<std::string> tasks_given(const std::array<Outcome, 4>& outcomes, bool named = false,
                                     std::size_t resumed = 0) {
  const PlanOptions options{.cases = std::vector<Case>(4), .cases_named = named};
  PairTasks pair{options, {0, 1}, 0, 2};
  for (std::size_t index = 0; index < resumed; ++index) {
    pair.record(index, Purpose::planned, outcomes.at(index));
  }
  std::vector<std::string> tasks;
  for (auto task = pair.next(); task && tasks.size() < 20; task = pair.next()) {
    EXPECT_EQ(task->first_of_pair, tasks.empty());
    const bool skipped = !task->skip_reason.empty();
    tasks.push_back(std::to_string(task->case_index) + (skipped ? "-" : "") +
                    (task->purpose == Purpose::retest ? "r" : ""));
    pair.record(task->case_index, task->purpose,
                skipped ? Outcome::skip : outcomes.at(task->case_index));
  }
  return tasks;
}

TEST(PairTasks, RunsEveryCaseAndThenRetestsTheCheapestThatFailed) {
  using enum Outcome;
  EXPECT_THAT(tasks_given({pass, pass, pass, pass}), ElementsAre("0", "1", "2", "3"));
  EXPECT_THAT(tasks_given({pass, fail, pass, fail}), ElementsAre("0", "1", "2", "3", "1r", "1r"));
  EXPECT_THAT(tasks_given({fail, pass, pass, pass}, false, 3), ElementsAre("3", "0r", "0r"));
}

TEST(PairTasks, LeavesOutALevelsHeavierCasesOnADeadPath) {
  using enum Outcome;
  EXPECT_THAT(tasks_given({fail, fail, fail, fail}), ElementsAre("0", "1", "2-", "3-", "0r", "0r"));
  EXPECT_THAT(tasks_given({error, error, pass, pass}), ElementsAre("0", "1", "2-", "3-"));
  EXPECT_THAT(tasks_given({fail, fail, fail, fail}, true),
              ElementsAre("0", "1", "2", "3", "0r", "0r"));
}

}  // namespace
}  // namespace pairqual
