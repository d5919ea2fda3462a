#include <gmock/gmock.h>

#include "matrix/findings/summarize.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual {
namespace {

using diagnosis::unordered;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

ModelFabric healthy_run() {
  ModelFabric fabric{3};
  fabric.run_plan();
  return fabric;
}

TEST(Verdict, PassesWhenEverythingPlannedPassed) {
  const Summary summary = healthy_run().summary();
  EXPECT_EQ(summary.verdict, Verdict::pass);
  EXPECT_THAT(summary.findings, IsEmpty());
  ASSERT_EQ(summary.pairs.size(), 6);
  EXPECT_EQ(summary.pairs[0].status, Status::pass);
  EXPECT_EQ(summary.pairs[0].passed, 2);
  EXPECT_EQ(summary.coverage.tested_pairs, 6);
}

TEST(Verdict, NeverPassesWhatDidNotRun) {
  const std::vector<std::function<void(StoredRun&)>> losses{
      [](StoredRun& run) { run.record.state = RunState::running; },
      [](StoredRun& run) { run.damaged = true; },
      [](StoredRun& run) {
        run.record.untested_devices = {{"h0/d9", "down"}};
      },
      [](StoredRun& run) { run.record.plan.repeat = 2; },
      [](StoredRun& run) { run.attempts.pop_back(); },
      [](StoredRun& run) { run.attempts[1] = run.attempts[0]; },
      [](StoredRun& run) { run.attempts[0].purpose = Purpose::control; },
      [](StoredRun& run) { run.attempts[0].outcome = Outcome::skip; },
      [](StoredRun& run) { run.attempts[0].outcome = Outcome::error; },
      [](StoredRun& run) {
        run.record.plan = {};
        run.attempts[0].outcome = Outcome::skip;
      },
      [](StoredRun& run) {
        run.record.plan = {};
        run.attempts.clear();
      },
      [](StoredRun& run) {
        for (Attempt& attempt : run.attempts) attempt.outcome = Outcome::not_applicable;
      }};
  for (std::size_t index = 0; index < losses.size(); ++index) {
    ModelFabric fabric = healthy_run();
    losses[index](fabric.run);
    const Summary summary = fabric.summary();
    EXPECT_EQ(summary.verdict, Verdict::incomplete) << index;
    EXPECT_FALSE(summary.incomplete_reasons.empty()) << index;
  }
  EXPECT_EQ(summarize(std::span<const StoredRun>{}).verdict, Verdict::incomplete);
}

TEST(Verdict, AcceptsWhatIsNotApplicableAndASkipThatWasMadeUpFor) {
  ModelFabric fabric = healthy_run();
  fabric.run.attempts[0].outcome = Outcome::not_applicable;
  fabric.attempt({2, 1}, "put.1k").outcome = Outcome::skip;
  EXPECT_EQ(fabric.summary().verdict, Verdict::pass);
}

TEST(Verdict, FailsOnAnyFailureEvenIfIncomplete) {
  ModelFabric fabric = healthy_run();
  fabric.run.record.state = RunState::incomplete;
  fabric.attempt({0, 1}, "put.1k", Purpose::control).outcome = Outcome::fail;
  const Summary summary = fabric.summary();
  EXPECT_EQ(summary.verdict, Verdict::fail);
  EXPECT_EQ(summary.pairs[0].status, Status::flaky);
}

TEST(Health, ListsUntestedAndHalfTestedPairs) {
  ModelFabric fabric = healthy_run();
  fabric.run.attempts.resize(9);
  const Summary summary = fabric.summary();
  ASSERT_EQ(summary.pairs.size(), 6);
  EXPECT_EQ(summary.pairs[4].status, Status::incomplete);
  EXPECT_EQ(summary.pairs[5].status, Status::untested);
  EXPECT_EQ(summary.coverage.untested_pairs, 1);
}

TEST(Health, GivesTheCommonestReasonForSkips) {
  ModelFabric fabric = healthy_run();
  for (std::size_t index = 0; index < 3; ++index) {
    fabric.run.attempts[index].outcome = Outcome::skip;
    fabric.run.attempts[index].reason = index == 0 ? "out of time" : "no route";
  }
  EXPECT_THAT(fabric.summary().incomplete_reasons,
              ElementsAre("3 attempts skipped, 2 of them for this reason: no route"));
}

TEST(Health, CountsACopiedRunOnce) {
  const std::vector<StoredRun> runs(2, healthy_run().run);
  const Summary summary = summarize(runs);
  EXPECT_EQ(summary.verdict, Verdict::pass);
  EXPECT_EQ(summary.pairs[0].passed, 2);
}

TEST(Health, KeepsUndirectedAttemptsInARowOfTheirOwn) {
  const Summary summary = ModelFabric{2, {"put.1k", "both.send"}}.run_all();
  EXPECT_EQ(summary.verdict, Verdict::pass);
  ASSERT_EQ(summary.pairs.size(), 3);
  EXPECT_FALSE(summary.pairs[1].directed);
  EXPECT_EQ(summary.pairs[1].passed, 2);
}

TEST(Health, OrdersDevicesByTheirNumbers) {
  ModelFabric fabric{11, {"put.1k"}, 16};
  std::ranges::reverse(fabric.plan().devices);
  fabric.break_path({0, 8});
  const Summary summary = fabric.run_all();
  EXPECT_EQ(summary.devices[2], "h0/d2");
  EXPECT_THAT(briefs(summary.findings), ElementsAre("path 10 2"));
}

TEST(LocalFindings, NeverNameThePeerOfACrash) {
  ModelFabric fabric{2};
  fabric.behaviours.emplace_back([](Pair pair, Attempt& attempt) {
    if (pair.target != 1) return;
    attempt.outcome = Outcome::fail;
    attempt.fault = FaultKind::crash;
    attempt.failed_end = End::target;
  });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("device 1"));
  EXPECT_EQ(summary.findings[0].summary, "device h0/d1: 4 attempts failed at this end (crash)");
}

TEST(LocalFindings, BlameACaseThatCrashesEverywhere) {
  ModelFabric fabric{4};
  fabric.behaviours.emplace_back([](Pair, Attempt& attempt) {
    if (attempt.case_name != "get.1k") return;
    attempt.outcome = Outcome::fail;
    attempt.failed_end = End::initiator;
  });
  EXPECT_THAT(briefs(fabric.run_all().findings), ElementsAre("case"));
}

TEST(LocalFindings, ReportAFailedCheckOnceAndAsNoPair) {
  ModelFabric fabric{4};
  fabric.fail_when([](Pair pair, const Attempt&) { return pair.target == 3; });
  fabric.attempt({3, 3}, "device.check").reason = "retired after 3 hangs";
  fabric.attempt({2, 2}, "device.check").outcome = Outcome::fail;
  fabric.run.attempts.back().reason = "port is DOWN";
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("target 3", "device 2"));
  EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("retired after 3 hangs"));
  EXPECT_EQ(summary.findings[1].summary, "device h0/d2: port is DOWN");
  EXPECT_EQ(summary.pairs.size(), 12);
}

TEST(LocalFindings, GroupErrorsByRemedyAndBlameNoPair) {
  ModelFabric fabric{4};
  fabric.behaviours.emplace_back([](Pair pair, Attempt& attempt) {
    if (pair.target != 3 && pair != Pair{0, 1}) return;
    attempt.outcome = Outcome::error;
    attempt.reason = pair.target == 3 ? "memlock is 64 KiB" : "no route";
    attempt.remedy = pair.target == 3 ? "raise it" : "add a rule";
    if (pair.target == 3) attempt.failed_end = End::target;
  });
  const Summary summary = fabric.run_all();
  EXPECT_EQ(summary.verdict, Verdict::incomplete);
  ASSERT_THAT(briefs(summary.findings), ElementsAre("environment 0 1", "environment 3"));
  EXPECT_EQ(summary.findings[1].next_step, "raise it");
  EXPECT_THAT(summary.findings[1].summary, HasSubstr("memlock is 64 KiB"));
}

TEST(Findings, TellTheWholeStoryOfAPath) {
  ModelFabric fabric{8};
  fabric.run.record.reproduce_flags = {"--inject", "stall:5:*"};
  fabric.break_path({5, 6});
  const Summary summary = fabric.run_all();
  ASSERT_EQ(summary.findings.size(), 1);
  EXPECT_THAT(
      text_of(summary.findings[0]),
      AllOf(HasSubstr("path h0/d5 -> h0/d6: 0 of 5 attempts passed\n"
                      "first fault: put.1k failed: no progress\n"
                      "reverse: h0/d6 -> h0/d5 passes\n"
                      "controls: h0/d5 reaches its 6 other peers; h0/d6 is reached by its 6 other"),
            HasSubstr("reproduce: pairqual run --from h0/d5 --to h0/d6 --cases put.1k --inject "
                      "'stall:5:*'\n"
                      "evidence: pairqual explain runs/one --from h0/d5 --to h0/d6\n")));
  // Whether the path still fails, and whether its reverse fails now and then.
  const auto elsewhere = [](const FollowUp& one) { return unordered(one.pair) != Pair{5, 6}; };
  EXPECT_LE(std::ranges::count_if(fabric.asked, elsewhere), 2);
}

TEST(Findings, ReproduceAUsersProgramWithExec) {
  ModelFabric fabric{3, {"mine"}};
  fabric.run.record.command = {"pairqual", "exec", "--", "./test", "{target}; rm"};
  fabric.break_path({0, 1});
  EXPECT_EQ(fabric.run_all().findings.at(0).reproduce,
            "pairqual exec --from h0/d0 --to h0/d1 -- ./test '{target}; rm'");
}

// The nine results of the first incident's native test.
TEST(Readings, NativeControlsLeaveThePathAndTheTarget) {
  ModelFabric fabric{8, {"put.1k", "get.1k", "put.chunked"}};
  fabric.break_path({5, 6});
  for (const Pair pair : {Pair{5, 6}, Pair{6, 5}, Pair{5, 7}}) {
    for (const std::string& name : fabric.plan().cases) fabric.attempt(pair, name);
  }
  fabric.plan() = {};
  const Summary summary = fabric.summary();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("ambiguous 5 6"));
  EXPECT_THAT(briefs(summary.findings[0].candidates), UnorderedElementsAre("path 5 6", "target 6"));
  EXPECT_EQ(summary.findings[0].next_step,
            "test h0/d7 -> h0/d6. If that fails too, the fault is in target h0/d6");
  EXPECT_THAT(summary.findings[0].next_command, HasSubstr("--from h0/d7 --to h0/d6"));
}

// Its CI window: 5/6 passed 0 of 12 times, the other pairs 322 of 322, and no row has a direction.
TEST(Readings, TheCiWindowNamesThePairAndNeitherCard) {
  ModelFabric fabric{8};
  const std::vector<std::string> cases{"both.a", "both.b", "both.c", "both.d", "both.e"};
  fabric.break_path({5, 6});
  for (std::size_t count = 0; count < 12; ++count) {
    fabric.attempt(count % 2 == 0 ? Pair{5, 6} : Pair{6, 5}, cases[count % 4]);
  }
  std::vector<Pair> others = fabric.plan().pairs.list();
  std::erase_if(others, [](Pair pair) { return pair == Pair{5, 6} || pair == Pair{6, 5}; });
  for (std::size_t count = 0; count < 322; ++count) {
    fabric.attempt(others[count % others.size()], cases[count % cases.size()]);
  }
  fabric.plan() = {};
  const Summary summary = fabric.summary();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("pair 5 6"));
  EXPECT_NEAR(summary.findings[0].p_value.value_or(0), 3.04e-22, 0.005e-22);
  EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("direction unknown"));
  EXPECT_THAT(summary.findings[0].not_ruled_out, Contains("one direction only"));
}

}  // namespace
}  // namespace pairqual
