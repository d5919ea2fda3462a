// False alarms and detection of compare_runs(), on seeded sets of noisy runs.
#include "matrix/diff/diff.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "base/random.hpp"
#include "matrix/diff/noise.hpp"

namespace pairqual {
namespace {

using SpeedFactor = std::function<double(Pair)>;

// Each noise is a standard deviation, as a fraction of the bandwidth.
struct NoisyFleet {
  std::uint32_t devices = 8;
  std::uint32_t runs = 5;
  double of_sample = 0.05;
  double of_device = 0;  // in one run
  double of_run = 0;
  double tolerance = default_tolerance;

  static double normal(Random& random) {
    const auto uniform = [&] { return (static_cast<double>(random.next() >> 11U) + 1) * 0x1p-53; };
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  [[nodiscard]] std::vector<StoredRun> measure(Random& random, const SpeedFactor& factor) const {
    std::vector<Interned> cards;
    while (cards.size() < devices) cards.emplace_back(fmt::format("h/{}", cards.size()));
    const Interned case_name = "bw.put";
    std::vector<StoredRun> all(runs);
    for (StoredRun& run : all) {
      run.record.state = RunState::complete;
      const double common = 100 * (1 + of_run * normal(random));
      std::vector<double> own;
      while (own.size() < devices) own.push_back(1 + of_device * normal(random));
      for (std::uint32_t position = 0; position < devices * devices; ++position) {
        const Pair pair{position / devices, position % devices};
        if (pair.initiator == pair.target) continue;
        run.attempts.push_back({.case_name = case_name,
                                .initiator = cards[pair.initiator],
                                .target = cards[pair.target],
                                .outcome = Outcome::pass,
                                .gbps = common * own[pair.initiator] * own[pair.target] *
                                        factor(pair) * (1 + of_sample * normal(random))});
      }
    }
    return all;
  }

  [[nodiscard]] RunDiff diff(std::uint64_t seed, const SpeedFactor& factor) const {
    Random random{seed};
    const std::vector<StoredRun> before = measure(random, [](Pair) { return 1.0; });
    const std::vector<StoredRun> after = measure(random, factor);
    return compare_runs({"before", before}, {"after", after}, tolerance);
  }

  // In how many of a hundred sets there is a regression, and in how many it has only this subject.
  struct Shares {
    int alarms = 0;
    int named = 0;
  };
  [[nodiscard]] Shares shares(int sets, const SpeedFactor& factor,
                              const std::string& subject = {}) const {
    Shares counts;
    for (int seed = 0; seed < sets; ++seed) {
      const RunDiff found = diff(seed, factor);
      counts.alarms += found.verdict == DiffVerdict::regression ? 1 : 0;
      counts.named += slower_subjects(found) == std::vector{subject} ? 1 : 0;
    }
    return {(100 * counts.alarms + sets / 2) / sets, (100 * counts.named + sets / 2) / sets};
  }

  static std::vector<std::string> slower_subjects(const RunDiff& found) {
    std::vector<std::string> subjects;
    for (const DiffGroup& group : found.groups) {
      if (group.kind == DiffKind::slower) subjects.push_back(group.subject);
    }
    return subjects;
  }
};

SpeedFactor drop_where(double drop, const std::function<bool(Pair)>& slow) {
  return [=](Pair pair) { return slow(pair) ? 1 - drop : 1.0; };
}
SpeedFactor drop_of_all(double drop) {
  return drop_where(drop, [](Pair) { return true; });
}
SpeedFactor drop_of_devices(double drop, std::uint32_t count) {
  return drop_where(drop, [=](Pair pair) { return std::min(pair.initiator, pair.target) < count; });
}
SpeedFactor drop_of_pair(double drop) {
  return drop_where(drop, [](Pair pair) { return pair == Pair{0, 1}; });
}

TEST(Diff, CriticalValuesAreThoseOfTheTables) {
  EXPECT_NEAR(diffing::critical_t(0.025, 1), 12.706, 0.001);
  EXPECT_NEAR(diffing::critical_t(0.01, 4), 3.747, 0.001);
  EXPECT_NEAR(diffing::critical_t(0.0005, 9), 4.781, 0.001);
  EXPECT_NEAR(diffing::critical_t(0.005, 120), 2.617, 0.001);
}

TEST(Diff, NoiseOfSamplesDevicesOrRunsIsNoRegression) {
  for (const NoisyFleet fleet : {NoisyFleet{2, 3}, NoisyFleet{4, 3}, NoisyFleet{6, 5},
                                 NoisyFleet{6, 3, 0.01, 0.05}, NoisyFleet{6, 3, 0.02, 0, 0.15}}) {
    EXPECT_LE(fleet.shares(50, drop_of_all(0)).alarms, 6) << fleet.devices << " " << fleet.runs;
  }
}

TEST(Diff, ADropIsFoundAndNamedByItsWidestSubject) {
  const NoisyFleet fleet;
  EXPECT_GE(fleet.shares(20, drop_of_all(0.15), "all pairs").named, 85);
  EXPECT_GE(fleet.shares(20, drop_of_devices(0.15, 1), "h/0").named, 85);
  EXPECT_GE(fleet.shares(20, drop_of_devices(0.2, 4), "h/0, h/1, h/2 and h/3").named, 85);
  EXPECT_GE(fleet.shares(20, drop_of_pair(0.3), "h/0 -> h/1").named, 85);
  const auto into_two = drop_where(0.2, [](Pair pair) { return pair.target == 2; });
  EXPECT_GE(fleet.shares(20, into_two, "h/2 as target").named, 85);
}

TEST(Diff, NoDeviceIsBlamedForASlowLinkBetweenTwoHalves) {
  const auto across = [](Pair pair) { return pair.initiator / 4 != pair.target / 4; };
  EXPECT_GE(NoisyFleet{}.shares(20, drop_where(0.3, across), "most pairs").named, 85);
}

TEST(Diff, ADropOfAllPairsCountsOnlyBeyondTheTolerance) {
  EXPECT_LE(NoisyFleet{}.shares(20, drop_of_all(0.07)).alarms, 10);
  EXPECT_GE(NoisyFleet{.tolerance = 0.05}.shares(20, drop_of_all(0.08)).alarms, 95);
  EXPECT_GE((NoisyFleet{.runs = 1, .tolerance = 0.05}).shares(20, drop_of_all(0.09)).alarms, 95);
}

TEST(Diff, NoiseOfWholeRunsHidesNoSlowDevice) {
  const NoisyFleet fleet{.of_sample = 0.02, .of_run = 0.05};
  EXPECT_GE(fleet.shares(20, drop_of_devices(0.2, 1), "h/0").named, 85);
}

// Prints the table of docs/diff.md.
TEST(Diff, DISABLED_Rates) {
  for (const std::uint32_t runs : {1, 3, 5}) {
    for (const std::uint32_t devices : {2, 4, 8, 64}) {
      const NoisyFleet fleet{devices, runs};
      const int sets = devices > 8 ? 50 : 500;
      const int healthy = fleet.shares(sets, drop_of_all(0)).alarms;
      const auto cell = [&](const SpeedFactor& factor, const std::string& subject) {
        const NoisyFleet::Shares shares = fleet.shares(sets, factor, subject);
        return fmt::format("{}% ({}%)", shares.alarms, shares.named);
      };
      fmt::print("| {} | {} | {}% | {} | {} | {} |\n", runs, devices, healthy,
                 cell(drop_of_all(0.15), "all pairs"), cell(drop_of_devices(0.15, 1), "h/0"),
                 cell(drop_of_pair(0.15), "h/0 -> h/1"));
      EXPECT_TRUE(runs == 1 || healthy <= 4);
    }
  }
}

}  // namespace
}  // namespace pairqual
