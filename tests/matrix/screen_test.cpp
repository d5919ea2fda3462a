#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.hpp"
#include "matrix/plan/pair_feed.hpp"
#include "matrix/plan/screen_reasons.hpp"

namespace pairqual {
namespace {

using Passes = std::function<bool(Pair)>;

// One screened sweep of a random cluster, in which the pairs under way end in a random order.
class Sweep {
 public:
  explicit Sweep(std::uint64_t seed)
      : random{seed},
        per_host{static_cast<DeviceIndex>(2 + random.below(3))},
        devices{static_cast<DeviceIndex>(per_host * (8 + random.below(5)))},
        undirected{seed % 4 == 3} {
    for (DeviceIndex device = 0; device < devices; ++device) {
      const std::string host = "h" + std::to_string(device / per_host);
      const std::string rail = "r" + std::to_string(device % per_host);
      places_.push_back({std::string{host}.append("/").append(rail), rail});
    }
  }

  void run(const Passes& passes) {
    PairSet plan{devices};
    for (DeviceIndex from = 0; from < devices; ++from) {
      for (DeviceIndex to = undirected ? from : 0; to < devices; ++to) {
        if (from != to) plan.insert({from, to});
      }
    }
    PairFeed feed{plan, {}, places_, undirected};
    std::vector<Pair> running;
    do {
      while (const auto pair = feed.take()) {
        ASSERT_TRUE(plan.contains(*pair)) << "a pair ran twice";
        plan.erase(*pair);
        running.push_back(*pair);
      }
      if (running.empty()) continue;
      std::swap(running[random.below(running.size())], running.back());
      const bool passed = passes(running.back());
      failures += passed ? 0 : 1;
      feed.screen()->record(running.back(), passed);
      feed.give_back(running.back());
      running.pop_back();
      ++ran;
    } while (!running.empty() || std::exchange(counted_, ran) != ran || feed.let_in_more() ||
             feed.reconsider());
    ASSERT_EQ(feed.held(), plan) << "a pair neither ran nor was held";
    const ScreenReasons why{*feed.screen(), "put.1k"};
    for (const Pair pair : plan.list()) skipped[pair] = why.of(pair);
  }

  [[nodiscard]] const Placement& place(DeviceIndex device) const { return places_[device]; }
  DeviceIndex any_device() { return static_cast<DeviceIndex>(random.below(devices)); }

  Random random;
  DeviceIndex per_host;
  DeviceIndex devices;
  bool undirected;
  std::size_t ran = 0;
  std::size_t failures = 0;
  std::map<Pair, std::string> skipped;

 private:
  std::vector<Placement> places_;
  std::size_t counted_ = SIZE_MAX;  // `ran`, when the feed was last asked with none under way
};

void for_many_clusters(const std::function<void(Sweep&)>& check) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    Sweep sweep{seed};
    check(sweep);
  }
}

TEST(Screen, AFewBadPathsCostNoOtherPairItsTest) {
  for_many_clusters([](Sweep& sweep) {
    const Pair first{sweep.any_device(), sweep.any_device()};
    const Pair second{first.initiator, sweep.any_device()};
    sweep.run([&](Pair pair) { return pair != first && pair != second; });
    EXPECT_TRUE(sweep.skipped.empty());
  });
}

TEST(Screen, SkipsMostPairsOfADeadDeviceAndNoOther) {
  for_many_clusters([](Sweep& sweep) {
    const DeviceIndex dead = sweep.any_device();
    const Passes passes = [&](Pair pair) { return pair.initiator != dead && pair.target != dead; };
    sweep.run(passes);
    EXPECT_GE(sweep.failures, sweep.undirected ? 3 : 6);
    EXPECT_LE(sweep.failures, 14);
    EXPECT_FALSE(sweep.skipped.empty());
    for (const auto& [pair, reason] : sweep.skipped) {
      ASSERT_FALSE(passes(pair));
      ASSERT_EQ(reason, "cause known: put.1k keeps failing on " + sweep.place(dead).device);
    }
  });
}

TEST(Screen, ADeviceThatOnlyFailsAsATargetIsStillTestedAsAnInitiator) {
  for_many_clusters([](Sweep& sweep) {
    if (sweep.undirected) return;
    const DeviceIndex deaf = sweep.any_device();
    sweep.run([&](Pair pair) { return pair.target != deaf; });
    EXPECT_FALSE(sweep.skipped.empty());
    for (const auto& entry : sweep.skipped) ASSERT_EQ(entry.first.target, deaf);
  });
}

TEST(Screen, NamesAHostWhoseDevicesAllFail) {
  for_many_clusters([](Sweep& sweep) {
    const std::string dead = host_of(sweep.place(sweep.any_device()));
    const Passes passes = [&](Pair pair) {
      return host_of(sweep.place(pair.initiator)) != dead &&
             host_of(sweep.place(pair.target)) != dead;
    };
    sweep.run(passes);
    EXPECT_FALSE(sweep.skipped.empty());
    for (const auto& [pair, reason] : sweep.skipped) {
      ASSERT_FALSE(passes(pair));
      ASSERT_EQ(reason, "cause known: put.1k keeps failing on every device of " + dead);
    }
  });
}

TEST(Screen, TestsEveryPairWithinIsolatedRailsAndFewAcross) {
  for_many_clusters([](Sweep& sweep) {
    const Passes passes = [&](Pair pair) {
      return sweep.place(pair.initiator).rail == sweep.place(pair.target).rail;
    };
    sweep.run(passes);
    EXPECT_LT(sweep.failures, sweep.skipped.size());
    for (const auto& entry : sweep.skipped) ASSERT_FALSE(passes(entry.first));
  });
}

TEST(Screen, GivesUpOnADeviceThatDiesInMidSweep) {
  for_many_clusters([](Sweep& sweep) {
    const DeviceIndex dying = sweep.any_device();
    const auto touches = [&](Pair pair) { return pair.initiator == dying || pair.target == dying; };
    std::size_t passes_left = 8;
    sweep.run([&](Pair pair) { return !touches(pair) || (passes_left > 0 && passes_left-- > 0); });
    EXPECT_LE(sweep.failures, 10);
    for (const auto& entry : sweep.skipped) ASSERT_TRUE(touches(entry.first));
  });
}

TEST(Screen, ScatteredFailuresEstablishNoCause) {
  for_many_clusters([](Sweep& sweep) {
    sweep.run([&](Pair /*pair*/) { return !sweep.random.chance(0.02); });
    EXPECT_TRUE(sweep.skipped.empty());
  });
}

TEST(Screen, FindsEveryPairThatIsCabledBackToBack) {
  for_many_clusters([](Sweep& sweep) {
    const DeviceIndex half = sweep.devices / 2;
    const Passes passes = [&](Pair pair) { return pair.initiator % half == pair.target % half; };
    sweep.run(passes);
    for (const auto& entry : sweep.skipped) ASSERT_FALSE(passes(entry.first));
  });
}

TEST(Screen, StopsWhereNothingPasses) {
  for_many_clusters([](Sweep& sweep) {
    sweep.run([](Pair /*pair*/) { return false; });
    EXPECT_LE(sweep.failures, 16 * sweep.devices);
    for (const auto& entry : sweep.skipped)
      ASSERT_EQ(entry.second, "cause known: put.1k keeps failing on every pair");
  });
}

}  // namespace
}  // namespace pairqual
