#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/random.hpp"
#include "base/statistics.hpp"
#include "tests/matrix/model_faults.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

TEST(Fisher, MatchesExactFractions) {
  EXPECT_NEAR(fisher_p({1, 3}, {3, 1}), 17.0 / 70, 1e-12);
  EXPECT_NEAR(fisher_p({3, 1}, {1, 3}), 69.0 / 70, 1e-12);
  EXPECT_NEAR(fisher_p({2, 2}, {2, 2}), 53.0 / 70, 1e-12);
  EXPECT_EQ(fisher_p({5, 0}, {5, 5}), 1);
  EXPECT_EQ(fisher_p({5, 5}, {}), 1);
  EXPECT_LT(log_fisher_p({0, 2000}, {1000000, 0}), -10000);
}

TEST(Diagnosis, NamesOnePathAmongThreeDevicesAlsoWithTwoWayCases) {
  ModelFabric fabric{3, six_cases};
  fabric.break_path({0, 1});
  EXPECT_THAT(found(fabric), ElementsAre("path 0 1"));
}

TEST(Diagnosis, NamesEachKindOnce) {
  for (const DeviceIndex devices : {3U, 4U, 8U}) {
    const auto expect = [&](const char* finding, const std::function<void(ModelFabric&)>& plant) {
      ModelFabric fabric{devices, six_cases};
      plant(fabric);
      EXPECT_THAT(found(fabric), ElementsAre(finding)) << devices;
    };
    expect("initiator 1", [](ModelFabric& fabric) { break_role(fabric, End::initiator, 1); });
    expect("target 1", [](ModelFabric& fabric) { break_role(fabric, End::target, 1); });
    expect("device 1", [](ModelFabric& fabric) { break_device(fabric, 1); });
    expect("pair 0 2", [](ModelFabric& fabric) {
      fabric.break_path({0, 2});
      fabric.break_path({2, 0});
    });
    expect("case", [](ModelFabric& fabric) {
      fabric.fail_when([](Pair, const Attempt& made) { return made.case_name == "put.many"; });
    });
  }
}

TEST(Diagnosis, NamesAHostAndWhatFailsBesideIt) {
  ModelFabric fabric{12, six_cases, 4};
  for (DeviceIndex device = 4; device < 8; ++device) break_device(fabric, device);
  break_role(fabric, End::target, 9);
  fabric.break_path({0, 1});
  EXPECT_THAT(found(fabric), ElementsAre("host 4 5 6 7", "target 9", "path 0 1"));
}

TEST(Diagnosis, KeepsPathsOfOneCardApartWhileItPassesElsewhere) {
  ModelFabric fabric{8, six_cases};
  for (const DeviceIndex target : {1U, 2U, 3U}) fabric.break_path({0, target});
  EXPECT_THAT(found(fabric), ElementsAre("path 0 1", "path 0 2", "path 0 3"));
}

TEST(Diagnosis, SeesIsolatedRailsAlongSubnetLines) {
  for (const DeviceIndex rails : {2U, 4U}) {
    ModelFabric fabric{4};
    isolate_rails(fabric, rails);
    for (DeviceIndex device = 0; device < 4; ++device) {
      fabric.facts(device).subnet = "10.0." + std::to_string(device % rails) + ".0/24";
    }
    const Summary summary = fabric.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre("partition 0 1 2 3"));
    EXPECT_EQ(summary.findings[0].groups.size(), rails);
    EXPECT_THAT(text_of(summary.findings[0]),
                AllOf(HasSubstr("the groups match the subnets"), HasSubstr("--pairs rail")));
  }
}

TEST(Diagnosis, SeesAPartitionWithoutSubnetsAndADeadDeviceWithin) {
  ModelFabric fabric{8, six_cases};
  isolate_rails(fabric, 2);
  break_device(fabric, 7);
  EXPECT_THAT(found(fabric), ElementsAre("partition 0 1 2 3 4 5 6", "device 7"));
}

TEST(Diagnosis, DoesNotTakeGroupsThatNeverMetForAPartition) {
  ModelFabric fabric{8};
  fabric.plan_pairs([](Pair pair) {
    return pair.initiator != pair.target && pair.initiator / 4 == pair.target / 4;
  });
  fabric.allowed = fabric.plan().pairs;
  break_device(fabric, 1);
  fabric.break_path({5, 6});
  EXPECT_THAT(found(fabric), ElementsAre("device 1", "path 5 6"));
}

TEST(Diagnosis, SaysWhenAFailureFollowsSize) {
  ModelFabric fabric{8, six_cases};
  fabric.fail_when(
      [](Pair pair, const Attempt& made) { return on(pair, 6) && made.bytes > 1_KiB; });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("device 6"));
  EXPECT_THAT(text_of(summary.findings[0]),
              AllOf(HasSubstr("up to 1 KiB passes, 64 KiB and more fails"), HasSubstr("path MTU"),
                    Not(HasSubstr("depends on the")), Not(HasSubstr("depends on which"))));
}

TEST(Diagnosis, SaysWhenAFailureFollowsTheOperation) {
  ModelFabric fabric{4, {"put.1k", "get.1k", "put.64k", "get.64k"}};
  fabric.fail_when(
      [](Pair pair, const Attempt& made) { return pair.target == 2 && made.op == "get"; });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("target 2"));
  EXPECT_THAT(text_of(summary.findings[0]),
              AllOf(HasSubstr("get is affected, not put"), Not(HasSubstr("depends on size"))));
}

TEST(Diagnosis, SaysWhenAFailureFollowsTheData) {
  const auto diagnose = [](const std::function<bool(Pair)>& bad_flow) {
    ModelFabric fabric{4};
    fabric.fail_when([&](Pair pair, const Attempt& made) {
      return bad_flow(made.op == "get" ? Pair{pair.target, pair.initiator} : pair);
    });
    return fabric.run_all().findings;
  };
  const auto device = diagnose([](Pair flow) { return flow.target == 2; });
  ASSERT_THAT(briefs(device), ElementsAre("device 2"));
  EXPECT_THAT(text_of(device[0]), HasSubstr("data into h0/d2"));
  const auto pair = diagnose([](Pair flow) { return flow == Pair{1, 3}; });
  ASSERT_THAT(briefs(pair), ElementsAre("pair 1 3"));
  EXPECT_THAT(text_of(pair[0]), HasSubstr("data out of h0/d1"));
}

TEST(Diagnosis, PointsAtLanesWhenFewQueuesFail) {
  ModelFabric fabric{3, {"put.lanes"}};
  fabric.break_path({0, 1});
  fabric.behaviours.emplace_back([](Pair, Attempt& attempt) {
    attempt.extras.edit().queues.edit().assign(16, {.posted = 4, .completed = 4});
    if (attempt.outcome == Outcome::fail) attempt.extras.edit().queues.edit()[5].completed = 0;
  });
  EXPECT_THAT(text_of(fabric.run_all().findings.at(0)), HasSubstr("1 of 16 queue pairs"));
}

TEST(Diagnosis, IsAmbiguousWithTwoDevicesUnlessLoopbackFails) {
  ModelFabric cable{2};
  cable.break_path({0, 1});
  const Summary summary = cable.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("ambiguous 0 1"));
  EXPECT_THAT(briefs(summary.findings[0].candidates),
              UnorderedElementsAre("path 0 1", "initiator 0", "target 1"));
  EXPECT_THAT(text_of(summary.findings[0]),
              AllOf(HasSubstr("passes against itself"), HasSubstr("one more device")));

  ModelFabric card{2};
  break_device(card, 1);
  EXPECT_THAT(found(card), ElementsAre("device 1"));
}

TEST(Diagnosis, NamesTheDeviceOfAFailedLoopback) {
  ModelFabric fabric{1};
  fabric.plan_pairs([](Pair) { return true; });
  break_device(fabric, 0);
  EXPECT_THAT(found(fabric), ElementsAre("device 0"));
}

TEST(Diagnosis, BlamesNoHostWhenNothingPassesBetweenAny) {
  ModelFabric fabric{6, {"put.1k", "get.1k"}, 2};
  fabric.fail_when([](Pair, const Attempt&) { return true; });
  EXPECT_THAT(found(fabric), ElementsAre("fabric"));
}

TEST(Intermittent, ADeviceIsOneFinding) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    ModelFabric fabric{8, {"put.1k", "get.1k", "put.64k", "get.64k", "put.many"}};
    fabric.plan().repeat = 3;
    Random random{seed};
    const double rate = std::array{0.2, 0.5, 0.9}[seed % 3];
    fabric.fail_when(
        [&](Pair pair, const Attempt&) { return pair.target == 6 && random.chance(rate); });
    const Summary summary = fabric.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre("target 6")) << seed;
    EXPECT_LT(summary.findings[0].p_value.value_or(1), 1e-6);
  }
}

TEST(Intermittent, ACaseIsOneFinding) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    ModelFabric fabric{8, six_cases};
    Random random{seed};
    fabric.fail_when([&](Pair, const Attempt& made) {
      return made.case_name == "put.many" && random.chance(0.3);
    });
    EXPECT_THAT(found(fabric), ElementsAre("case")) << seed;
  }
}

TEST(Intermittent, FailuresAllOverSeldomBlameAPair) {
  int blaming = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    ModelFabric fabric{8};
    Random random{seed};
    fabric.fail_when([&](Pair, const Attempt&) { return random.chance(0.15); });
    blaming +=
        std::ranges::any_of(found(fabric),
                            [](const std::string& finding) {
                              return finding != "fabric" && !finding.starts_with("ambiguous");
                            })
            ? 1
            : 0;
  }
  EXPECT_LE(blaming, 1);
}

TEST(Intermittent, AFailureThatRetestsDoNotRepeatStillFailsButBlamesNothing) {
  ModelFabric fabric{8};
  fabric.fail_when([](Pair pair, const Attempt& made) {
    return pair == Pair{5, 6} && made.purpose == Purpose::planned && made.op == "put";
  });
  const Summary summary = fabric.run_all();
  EXPECT_EQ(summary.verdict, Verdict::fail);
  ASSERT_THAT(briefs(summary.findings), ElementsAre("ambiguous 5 6"));
  EXPECT_THAT(summary.findings[0].next_step, HasSubstr("--repeat"));
}

TEST(Intermittent, OneFailureOfARareCaseBlamesAPathOnlyInASingleSweep) {
  for (const std::uint32_t repeat : {1U, 5U}) {
    ModelFabric fabric{4};
    fabric.plan().repeat = repeat;
    fabric.run_plan();
    for (const Pair pair : fabric.plan().pairs.list()) {
      fabric.attempt(pair, "put.rare").outcome = pair == Pair{1, 2} ? Outcome::fail : Outcome::pass;
    }
    EXPECT_THAT(briefs(fabric.summary().findings),
                ElementsAre(repeat == 1 ? "path 1 2" : "ambiguous 1 2"));
  }
}

TEST(Intermittent, RatesLeaveOutRetests) {
  ModelFabric fabric{3, {"put.1k"}};
  fabric.plan().repeat = 2;
  fabric.break_path({0, 1});
  const Finding finding = fabric.run_all().findings.at(0);
  EXPECT_EQ(finding.failed, 6);
  EXPECT_NEAR(finding.p_value.value_or(0), 1.0 / 66, 1e-12);
}

TEST(Intermittent, NoiseOnEveryLinkDoesNotWidenAPath) {
  ModelFabric fabric{4, {"put.1k"}};
  fabric.plan().repeat = 1000;
  fabric.retests = 0;
  Random random{1};
  fabric.fail_when([&](Pair pair, const Attempt&) {
    return random.chance(pair == Pair{1, 2} ? 0.2 : 0.01);
  });
  EXPECT_THAT(found(fabric), ElementsAre("path 1 2", "ambiguous"));
}

void plant_once(ModelFabric& fabric, Pair where, const std::function<void(Attempt&)>& change) {
  fabric.behaviours.emplace_back([=, done = false](Pair pair, Attempt& attempt) mutable {
    if (pair != where || std::exchange(done, true)) return;
    attempt.outcome = Outcome::fail;
    change(attempt);
  });
}

TEST(DirectEvidence, WrongDataIsNeverChance) {
  ModelFabric fabric{8};
  plant_once(fabric, {5, 6}, [](Attempt& made) { made.fault = FaultKind::data_mismatch; });
  const Summary summary = fabric.run_all();
  ASSERT_EQ(summary.findings.size(), 1);
  EXPECT_THAT(text_of(summary.findings[0]),
              AllOf(HasSubstr("h0/d5 -> h0/d6"), Not(HasSubstr("may be random"))));
}

TEST(DirectEvidence, APairThatNeverPassedInFiveIsNotChanceAmidNoise) {
  ModelFabric fabric{16, {"put.1k"}, 16};
  fabric.plan().repeat = 5;
  fabric.retests = 0;
  Random random{1};
  fabric.fail_when([&](Pair pair, const Attempt&) {
    return pair == Pair{5, 6} || random.chance(0.02);
  });
  fabric.run_plan();
  EXPECT_THAT(briefs(fabric.summary().findings), ElementsAre("path 5 6", "ambiguous"));
}

TEST(DirectEvidence, AFailureAsALinkWentDownIsThatDevices) {
  ModelFabric fabric{8};
  plant_once(fabric, {5, 6}, [](Attempt& made) { made.extras.edit().link_flaps = {End::target}; });
  EXPECT_THAT(found(fabric), ElementsAre("device 6"));
}

TEST(Findings, ADeadRailIsOneFindingThatBlamesNoDevice) {
  for (const std::size_t begins : {0, 14}) {
    ModelFabric fabric{12, {"put.1k"}, 2};
    fabric.plan_pairs([](Pair pair) {
      return pair.initiator != pair.target && pair.initiator % 2 == pair.target % 2;
    });
    fabric.allowed = fabric.plan().pairs;
    fabric.fail_when([&](Pair pair, const Attempt&) {
      return pair.target % 2 == 1 && fabric.run.attempts.size() >= begins;
    });
    const Summary summary = fabric.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre("fabric"));
    EXPECT_THAT(summary.findings[0].groups,
                ElementsAre(ElementsAre("h0/d1", "h1/d3", "h2/d5", "h3/d7", "h4/d9", "h5/d11")));
  }
}

TEST(Findings, ACaseThatFailsInLoopbackTooIsStillOneOfTwo) {
  ModelFabric fabric{6, {"put.1k", "put.64k"}};
  fabric.plan_pairs([](Pair) { return true; });
  fabric.fail_when([](Pair, const Attempt& attempt) { return attempt.bytes > 1_KiB; });
  EXPECT_THAT(found(fabric), ElementsAre("case"));
}

TEST(Findings, TheCasesOfOneVisitFailAsOne) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    ModelFabric fabric{8, {"a", "b", "c", "d", "e"}};
    Random random{seed};
    for (int job = 0; job < 20; ++job) {
      for (const Pair pair : fabric.plan().pairs.list()) {
        const Outcome outcome = random.chance(0.02) ? Outcome::fail : Outcome::pass;
        for (const std::string& name : fabric.plan().cases)
          fabric.attempt(pair, name).outcome = outcome;
      }
    }
    for (const Finding& finding : fabric.summary().findings)
      EXPECT_EQ(finding.kind, FindingKind::ambiguous) << seed << ": " << finding.summary;
  }
}

}  // namespace
}  // namespace pairqual
