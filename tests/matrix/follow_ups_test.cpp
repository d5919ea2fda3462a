// Which controls are asked for, and that they end.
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
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Each device initiates to the next `peers`.
ModelFabric sampled(DeviceIndex devices, DeviceIndex peers) {
  ModelFabric fabric{devices};
  fabric.plan_pairs([=](Pair pair) {
    const DeviceIndex step = (pair.target + devices - pair.initiator) % devices;
    return step >= 1 && step <= peers;
  });
  return fabric;
}

TEST(FollowUps, SettleSparsePlansInAFewWaves) {
  for (const DeviceIndex peers : {1U, 2U}) {
    ModelFabric fabric = sampled(128, peers);
    break_device(fabric, 10);
    break_role(fabric, End::target, 30);
    break_role(fabric, End::initiator, 50);
    // These two make device 71 look bad.
    fabric.break_path({70, 71});
    fabric.break_path({71, 72});
    fabric.break_path({90, 91});
    fabric.break_path({91, 90});
    fabric.run_plan();
    EXPECT_LE(fabric.follow_up(), 5);
    EXPECT_LT(fabric.asked.size(), 160);
    const Summary summary = fabric.summary();
    EXPECT_THAT(briefs(summary.findings),
                UnorderedElementsAre("device 10", "target 30", "initiator 50", "path 70 71",
                                     "path 71 72", "pair 90 91"));
    EXPECT_EQ(summary.coverage.possible_pairs, 128 * 127);
    EXPECT_LT(summary.coverage.tested_pairs, 128 * peers + 100);
  }
}

TEST(FollowUps, DoNotTakeManyBrokenPathsOfARingForAPartition) {
  ModelFabric fabric = sampled(120, 1);
  for (DeviceIndex from = 3; from < 120; from += 6) fabric.break_path({from, from + 1});
  fabric.run_plan();
  EXPECT_LE(fabric.follow_up(), 10);
  const std::vector<Finding> findings = fabric.summary().findings;
  EXPECT_EQ(findings.size(), 20);
  EXPECT_EQ(std::ranges::count(findings, FindingKind::path, &Finding::kind), 20);
}

TEST(FollowUps, FindIsolatedRailsThatASparsePlanNeverRanAlong) {
  ModelFabric fabric = sampled(64, 2);
  for (DeviceIndex device = 0; device < 64; ++device) {
    fabric.plan().devices[device] =
        "h" + std::to_string(device / 8) + "/d" + std::to_string(device % 8);
  }
  isolate_rails(fabric, 8);
  const Summary summary = fabric.run_all();
  ASSERT_EQ(summary.findings.size(), 1);
  EXPECT_EQ(summary.findings[0].groups.size(), 8);
  EXPECT_THAT(text_of(summary.findings[0]),
              AllOf(HasSubstr("the groups match the device names"), HasSubstr("--pairs rail")));
}

TEST(FollowUps, StayOnThePairsThatAreAllowed) {
  ModelFabric fabric{8};
  fabric.plan_pairs([](Pair pair) { return pair == Pair{5, 6}; });
  fabric.allowed = fabric.plan().pairs;
  fabric.break_path({5, 6});
  EXPECT_THAT(found(fabric), ElementsAre("ambiguous 5 6"));
  EXPECT_THAT(fabric.asked, IsEmpty());
}

// Whatever the plan and however the attempts end, even at random.
TEST(FollowUps, EndAndNeverLeaveTheAllowedPairs) {
  for (std::uint64_t seed = 0; seed < 45; ++seed) {
    Random random{seed};
    ModelFabric fabric{
        static_cast<DeviceIndex>(1 + random.below(12)), {"put.1k", "get.1k", "both.send"}, 4};
    fabric.allowed = fabric.pairs_where([&](Pair) { return random.chance(0.8); });
    fabric.plan_pairs(
        [&](Pair pair) { return fabric.allowed.contains(pair) && random.chance(0.3); });
    const double failing = std::array{0.05, 0.5, 0.95}[seed % 3];
    fabric.fail_when([&](Pair, const Attempt&) { return random.chance(failing); });
    fabric.behaviours.emplace_back([&](Pair, Attempt& attempt) {
      if (attempt.purpose == Purpose::control && seed % 5 == 0) attempt.outcome = Outcome::skip;
    });
    fabric.run_plan();
    fabric.follow_up();
    std::map<std::pair<Pair, std::string>, int> asked;
    for (const FollowUp& next : fabric.asked) {
      EXPECT_TRUE(fabric.allowed.contains(next.pair)) << seed;
      ASSERT_LE(++asked[std::pair(next.pair, next.case_name)], seed % 5 == 0 ? 12 : 60) << seed;
    }
    const bool failed =
        std::ranges::count(fabric.run.attempts, Outcome::fail, &Attempt::outcome) > 0;
    const Summary summary = fabric.summary();
    EXPECT_EQ(summary.verdict == Verdict::fail, failed) << seed;
    EXPECT_EQ(!summary.findings.empty(), failed) << seed;
  }
}

}  // namespace
}  // namespace pairqual
