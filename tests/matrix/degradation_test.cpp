#include <gmock/gmock.h>

#include "base/random.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

DeviceIndex receiver(Pair pair, const Attempt& attempt) {
  return attempt.op == "get" ? pair.initiator : pair.target;
}

// Software devices on a busy machine. Alone, a pair moves 0.21 to 0.39 Gb/s; beside others 0.04 to
// 0.12. Reads retry a few times, and now and then an attempt beside others retries a lot.
struct NoisyLab : ModelFabric {
  explicit NoisyLab(std::uint64_t seed, DeviceIndex devices = 8)
      : ModelFabric{devices, {"put.1k", "bw.put", "bw.get"}}, random{seed} {
    for (DeviceIndex device = 0; device < devices; ++device) {
      facts(device).software = true;
      facts(device).rate_gbps = 10;
    }
    behaviours.emplace_back([this](Pair, Attempt& attempt) {
      attempt.retransmissions = 0;
      if (!attempt.case_name.starts_with("bw.")) return;
      attempt.alone = attempt.alone || random.chance(0.05);
      attempt.gbps = attempt.alone ? between(0.21, 0.39) : between(0.04, 0.12);
      if (random.chance(0.03)) *attempt.gbps /= 3;
      if (attempt.op == "get") attempt.retransmissions = random.below(5);
      if (!attempt.alone && random.chance(0.03)) attempt.retransmissions = 80;
    });
  }

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random.below(1001)) / 1000;
  }

  Random random;
};

// Cards of 400 Gb/s that reach 380.
ModelFabric fast_cards(DeviceIndex devices) {
  ModelFabric fabric{devices, {"bw.put", "bw.get"}};
  for (DeviceIndex device = 0; device < devices; ++device) {
    fabric.facts(device).rate_gbps = 400;
    fabric.facts(device).pcie = PcieLink{32, 16, 32, 16};
  }
  fabric.behaviours.emplace_back([](Pair, Attempt& attempt) { attempt.gbps = 380; });
  return fabric;
}

void limit(ModelFabric& fabric, double gbps, const ModelFabric::Rule& rule) {
  fabric.behaviours.emplace_back([gbps, rule](Pair pair, Attempt& attempt) {
    if (attempt.gbps && rule(pair, attempt)) attempt.gbps = std::min(*attempt.gbps, gbps);
  });
}

void slow_path(ModelFabric& fabric, Pair slow, double gbps) {
  limit(fabric, gbps, [slow](Pair pair, const Attempt&) { return pair == slow; });
}

TEST(Degradation, NoiseRaisesNoAlarm) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    NoisyLab lab{seed, static_cast<DeviceIndex>(2 + seed % 7)};
    lab.run_plan();
    EXPECT_LE(lab.follow_up(), 6) << seed;
    const Summary summary = lab.summary();
    EXPECT_THAT(briefs(summary.findings), IsEmpty()) << seed;
    EXPECT_THAT(summary.notes, IsEmpty()) << seed;
  }
}

TEST(Degradation, NamesOnlyTheRateLimitedDevice) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    NoisyLab lab{seed, static_cast<DeviceIndex>(4 + seed % 5)};
    limit(lab, 0.02, [](Pair pair, const Attempt& made) { return receiver(pair, made) == 2; });
    const Summary summary = lab.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre("device 2")) << seed;
    EXPECT_EQ(summary.findings[0].severity, Severity::degraded);
    EXPECT_THAT(text_of(summary.findings[0]),
                AllOf(HasSubstr("0.02 Gb/s at best"), HasSubstr("data into h0/d2")));
    EXPECT_EQ(summary.verdict, Verdict::pass);
  }
}

TEST(Degradation, NamesOnlyTheLossyDevice) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    NoisyLab lab{seed, static_cast<DeviceIndex>(4 + seed % 5)};
    lab.behaviours.emplace_back([&lab](Pair pair, Attempt& attempt) {
      if (!attempt.gbps || (pair.initiator != 2 && pair.target != 2)) return;
      // The other way, it loses acknowledgements and read requests.
      const bool data = receiver(pair, attempt) == 2;
      attempt.retransmissions = data ? 30 + lab.random.below(300) : lab.random.below(25);
      *attempt.gbps *= lab.between(data ? 0.2 : 0.6, 1);
    });
    const Summary summary = lab.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre("device 2")) << seed;
    EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("retransmissions"));
  }
}

TEST(Degradation, ClearsBothCardsOfASlowPath) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    NoisyLab lab{seed};
    slow_path(lab, {5, 6}, 0.02);
    EXPECT_THAT(briefs(lab.run_all().findings), ElementsAre("path 5 6")) << seed;
  }
}

TEST(Degradation, WarnsAndFailsOnlyAStrictRun) {
  ModelFabric fabric = fast_cards(3);
  fabric.run.record.degradation.of_link = 0;
  slow_path(fabric, {0, 1}, 250);
  const Summary summary = fabric.run_all();
  EXPECT_EQ(summary.verdict, Verdict::pass);
  EXPECT_EQ(summary.pairs[0].status, Status::degraded);
  EXPECT_EQ(summary.pairs[0].degraded.get().at(0),
            "bw.put: 250 Gb/s at best, 66% of the 380 Gb/s median of 3 similar pairs");
  EXPECT_EQ(summary.pairs[1].status, Status::pass);
  fabric.run.record.strict = true;
  EXPECT_EQ(fabric.summary().verdict, Verdict::fail);
  fabric.run.record.degradation.of_median = 0.6;
  EXPECT_EQ(fabric.summary().verdict, Verdict::pass);
}

TEST(Degradation, AsksForNothingOnAnEvenFabric) {
  ModelFabric fabric = fast_cards(4);
  EXPECT_THAT(fabric.run_all().findings, IsEmpty());
  EXPECT_THAT(fabric.asked, IsEmpty());
}

TEST(Degradation, IsOnlyNotedUntilRetestsConfirmIt) {
  ModelFabric fabric = fast_cards(4);
  slow_path(fabric, {0, 1}, 100);
  fabric.behaviours.emplace_back([](Pair, Attempt& attempt) {
    if (attempt.purpose != Purpose::planned) attempt.outcome = Outcome::skip;
  });
  fabric.run_plan();
  EXPECT_EQ(fabric.follow_up(), 1);
  const Summary summary = fabric.summary();
  EXPECT_THAT(summary.findings, IsEmpty());
  EXPECT_THAT(summary.notes, ElementsAre(HasSubstr("2 results looked slow")));
}

TEST(Degradation, HoldsAllPairsToTheirLinks) {
  ModelFabric fabric = fast_cards(4);
  limit(fabric, 100, [](Pair, const Attempt&) { return true; });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("fabric"));
  EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("25% of the 400 Gb/s"));
}

TEST(Degradation, AcceptsASlowerModelButNotANarrowSlot) {
  ModelFabric fabric = fast_cards(8);
  fabric.facts(1).rate_gbps = 100;
  fabric.facts(2).pcie = PcieLink{32, 4, 32, 16};
  limit(fabric, 95,
        [](Pair pair, const Attempt&) { return pair.initiator == 1 || pair.target == 1; });
  limit(fabric, 115,
        [](Pair pair, const Attempt&) { return pair.initiator == 2 || pair.target == 2; });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("device 2"));
  EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("runs at x4"));
}

TEST(Degradation, FindsASlowLaneAndHighLatency) {
  ModelFabric fabric{4, {"put.lanes", "latency.put"}};
  fabric.behaviours.emplace_back([](Pair pair, Attempt& attempt) {
    if (attempt.case_name == "latency.put") {
      attempt.latency = Latency{.p50_us = pair == Pair{2, 3} ? 30.0 : 2.0 + pair.target % 2};
      return;
    }
    for (int queue = 1; queue <= 16; ++queue)
      attempt.extras.edit().queues.push_back({.seconds = Seconds{0.1 * queue}});
    if (pair == Pair{0, 1}) attempt.extras.edit().queues.edit()[3].seconds = Seconds{9};
  });
  const Summary summary = fabric.run_all();
  ASSERT_THAT(briefs(summary.findings), ElementsAre("path 0 1", "path 2 3"));
  EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("slowest queue pair"));
  EXPECT_THAT(text_of(summary.findings[1]), HasSubstr("latency 30.0 us"));
}

TEST(Degradation, NamesOnlyTheEndThatFlapped) {
  ModelFabric fabric{3};
  fabric.run_plan();
  fabric.run.attempts[0].extras.edit().link_flaps = {End::target};
  const Summary summary = fabric.summary();
  EXPECT_THAT(briefs(summary.findings), ElementsAre("device 1"));
  EXPECT_EQ(summary.pairs[0].status, Status::degraded);
  EXPECT_EQ(summary.verdict, Verdict::pass);
}

TEST(Degradation, AThrottledPortIsOneFindingWhetherItCrawlsOrFails) {
  for (const DeviceIndex failing : {1U, 2U}) {
    ModelFabric fabric = fast_cards(4);
    fabric.plan().cases = {"bw.put"};
    limit(fabric, 5, [](Pair pair, const Attempt&) { return pair.target == 3; });
    fabric.fail_when(
        [=](Pair pair, const Attempt&) { return pair.target == 3 && pair.initiator < failing; });
    const Summary summary = fabric.run_all();
    ASSERT_THAT(briefs(summary.findings), ElementsAre("target 3"));
    EXPECT_EQ(summary.findings[0].severity, Severity::fail);
    EXPECT_THAT(text_of(summary.findings[0]), HasSubstr("5 Gb/s"));
  }
}

TEST(Degradation, BoundsTheRetestsOfALargeCluster) {
  ModelFabric fabric = fast_cards(64);
  limit(fabric, 20, [](Pair pair, const Attempt& made) { return receiver(pair, made) == 9; });
  EXPECT_THAT(briefs(fabric.run_all().findings), ElementsAre("device 9"));
  EXPECT_LT(fabric.asked.size(), 130);
}

}  // namespace
}  // namespace pairqual
