// Faults that begin or end during a run.
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/random.hpp"
#include "base/statistics.hpp"
#include "tests/matrix/model_faults.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(Time, APathNeedsPassesOfBothEndsSinceItFailed) {
  ModelFabric fabric{8, {"put.1k"}};
  fabric.break_path({7, 6});
  fabric.run_plan();
  EXPECT_THAT(briefs(fabric.summary().findings), ElementsAre("ambiguous 7 6"));
  fabric.attempt({7, 0}, "put.1k");
  EXPECT_THAT(briefs(fabric.summary().findings), ElementsAre("ambiguous 7 6"));
  fabric.follow_up();
  EXPECT_THAT(briefs(fabric.summary().findings), ElementsAre("path 7 6"));
}

TEST(Time, ACardThatDiesBetweenTwoCasesDoesNotFollowSize) {
  ModelFabric fabric{6, {"put.1k", "put.64k"}};
  const std::vector<Pair> pairs = fabric.plan().pairs.list();
  for (const Pair pair : pairs) fabric.attempt(pair, "put.1k");
  break_device(fabric, 2);
  for (const Pair pair : pairs) fabric.attempt(pair, "put.64k");
  fabric.follow_up();
  const Summary summary = fabric.summary();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("device 2"));
  EXPECT_TRUE(summary.findings[0].began);
  EXPECT_THAT(text_of(summary.findings[0]), Not(HasSubstr("depends on")));
}

TEST(Time, AnOutageAsLongAsOneCaseIsNotThatCase) {
  ModelFabric fabric{6, {"put.1k", "get.1k", "put.64k"}};
  for (const std::string& name : fabric.plan().cases) {
    for (const Pair pair : fabric.plan().pairs.list())
      fabric.attempt(pair, name).outcome = name == "get.1k" ? Outcome::fail : Outcome::pass;
  }
  fabric.follow_up();
  EXPECT_THAT(briefs(fabric.summary().findings), ElementsAre("fabric"));
}

TEST(Time, AFailureThatWasRunningWhenTheFabricDiedIsTheFabrics) {
  // Attempt 27 is still running when 28 passes, and perhaps when 29 begins.
  for (const Seconds each : {Seconds{0.0015}, Seconds{0.0025}}) {
    ModelFabric fabric{8, {"put.1k"}};
    fabric.fail_when([&](Pair, const Attempt&) {
      return fabric.run.attempts.size() == 27 || fabric.run.attempts.size() > 28;
    });
    fabric.behaviours.emplace_back([&](Pair, Attempt& made) { made.seconds = each; });
    fabric.retests = 0;
    EXPECT_THAT(found(fabric), ElementsAre("fabric"));
  }
}

TEST(Time, ASplitIsNoDeadFabricThoughOnlyPairsAcrossItWereLeft) {
  ModelFabric fabric{16, {"put.1k"}};
  const auto is_across = [](Pair pair) { return pair.initiator % 2 != pair.target % 2; };
  for (const Pair pair : fabric.plan().pairs.list()) {
    if (!is_across(pair)) fabric.attempt(pair, "put.1k");
  }
  for (const Pair pair : {Pair{0, 1}, Pair{1, 0}}) fabric.attempt(pair, "put.1k");
  fabric.fail_when([&](Pair pair, const Attempt&) { return is_across(pair); });
  fabric.plan_pairs(is_across);
  const Summary summary = fabric.run_all();
  ASSERT_EQ(summary.findings.size(), 1);
  EXPECT_EQ(summary.findings[0].kind, FindingKind::partition);
}

TEST(Time, TwoOfFourCardsThatDieAreTwoDevices) {
  ModelFabric fabric{4, {"put.1k"}};
  for (const Pair pair : {Pair{0, 1}, Pair{2, 3}, Pair{1, 0}, Pair{3, 2}})
    fabric.attempt(pair, "put.1k");
  fabric.fail_when([](Pair pair, const Attempt&) {
    return pair.initiator != pair.target && std::max(pair.initiator, pair.target) > 1;
  });
  EXPECT_THAT(found(fabric), testing::UnorderedElementsAre("device 2", "device 3"));
}

}  // namespace
}  // namespace pairqual
