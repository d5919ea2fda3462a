#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "base/random.hpp"
#include "base/sorted.hpp"
#include "harness/access/device_locks.hpp"
#include "harness/watch/finding_changes.hpp"
#include "harness/watch/needed_rounds.hpp"
#include "harness/watch/readiness.hpp"
#include "matrix/history/review.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Timestamp watch_began{std::chrono::sys_days{std::chrono::year{2026} / 1 / 1}};

std::vector<Interned> watched_devices(std::size_t hosts, std::size_t each) {
  std::vector<Interned> devices;
  for (std::size_t index = 0; index < hosts * each; ++index)
    devices.emplace_back(fmt::format("node{}/mlx5_{}", index / each, index % each));
  return devices;
}

std::vector<Pair> pairs_among(std::size_t devices) {
  std::vector<Pair> pairs;
  for (DeviceIndex from = 0; from < devices; ++from) {
    for (DeviceIndex to = 0; to < devices; ++to) {
      if (from != to) pairs.push_back({from, to});
    }
  }
  return pairs;
}

// One a minute.
StoredRun made_up_round(std::uint64_t number, std::span<const Interned> devices,
                        std::span<const Pair> pairs, const std::set<Pair>& failing = {}) {
  const Timestamp time = watch_began + std::chrono::minutes{number};
  StoredRun run{.path = fmt::format("round{:05}", number),
                .record = {.id = fmt::format("r{}", number),
                           .command = {"pairqual", "run"},
                           .state = RunState::complete,
                           .started = time,
                           .plan = {.pairs = PairSet{devices.size()}, .cases = {"put.1k"}}}};
  for (const Interned device : devices) run.record.plan.devices.push_back(device);
  for (const Pair pair : pairs) {
    run.record.plan.pairs.insert(pair);
    Attempt& attempt = run.attempts.emplace_back(
        Attempt{.id = fmt::format("r{}-0-{}", number, run.attempts.size()),
                .time = time,
                .case_name = "put.1k",
                .workload = "w",
                .initiator = devices[pair.initiator],
                .target = devices[pair.target],
                .outcome = failing.contains(pair) ? Outcome::fail : Outcome::pass});
    if (failing.contains(pair)) attempt.fault = FaultKind::stall;
  }
  return run;
}

TEST(PairAges, EightDevicesHaveAllTheirPairsInEachRound) {
  const auto devices = watched_devices(1, 8);
  std::vector<Pair> pairs = pairs_among(8);
  pairs.push_back({3, 3});
  EXPECT_EQ(PairAges{}.choose(devices, pairs, 7, watch_began).size(), 57U);
}

TEST(PairAges, EveryPairGetsItsTurnWithinItsBudget) {
  Random random{20};
  for (int trial = 0; trial < 8; ++trial) {
    const auto devices = watched_devices(1, 3 + random.below(14));
    const auto each = static_cast<std::uint32_t>(1 + random.below(7));
    const std::vector<Pair> all = pairs_among(devices.size());
    const std::size_t cycle = (devices.size() + each - 2) / each;
    PairAges ages;
    std::map<Pair, std::size_t> last;
    for (std::size_t round = 1; round <= 4 * cycle; ++round) {
      const auto chosen = ages.choose(devices, all, each, watch_began + 24h);
      std::map<DeviceIndex, std::uint32_t> started;
      for (const Pair pair : chosen) {
        EXPECT_LE(++started[pair.initiator], each);
        last[pair] = round;
      }
      ages.add(made_up_round(round, devices, chosen));
      for (const Pair pair : all) ASSERT_LE(round - last[pair], cycle) << devices.size();
    }
  }
}

TEST(PairAges, OnlyAResultOfTodaysTestMakesAPairFresh) {
  const auto devices = watched_devices(1, 2);
  const std::array pairs{Pair{0, 1}};
  const auto tested = [&](const auto& change, Timestamp now = watch_began + 1h) {
    StoredRun run = made_up_round(1, devices, pairs);
    change(run.attempts[0]);
    PairAges ages;
    ages.add(run);
    return ages.of(devices[0], devices[1], now).tested.has_value();
  };
  EXPECT_TRUE(tested([](Attempt&) {}));
  EXPECT_FALSE(tested([](Attempt&) {}, watch_began));
  EXPECT_FALSE(tested([](Attempt& one) { one.case_name = "another"; }));
  EXPECT_FALSE(tested([](Attempt& one) { one.purpose = Purpose::control; }));
  EXPECT_FALSE(tested([](Attempt& one) { one.outcome = Outcome::error; }));
  EXPECT_FALSE(tested([](Attempt& one) { one.outcome = Outcome::skip; }));
}

TEST(WatchBoard, AllHostsNeedEveryPairAndOneHostItsOwn) {
  const WatchScope watched{{"node0", "node1"}, watched_devices(2, 2), pairs_among(4)};
  PairAges ages;
  const auto board = [&] { return board_of({}, watched, ages, 10min, watch_began + 5min); };
  ages.add(made_up_round(1, watched.devices, std::array{Pair{0, 1}, Pair{1, 0}, Pair{2, 3}}));
  EXPECT_EQ(board().all.fresh_for, 0s);
  EXPECT_THAT(board().all.stale, HasSubstr("has not been tested yet, nor have 8 more"));
  EXPECT_EQ(board().hosts["node0"].fresh_for, 6min);
  EXPECT_EQ(board().hosts["node1"].fresh_for, 0s);
  ages.add(made_up_round(3, watched.devices, watched.pairs));
  EXPECT_EQ(board().all.fresh_for, 8min);
  EXPECT_EQ(board().devices["node1/mlx5_0"].age, 2min);
  const auto with_firmware = [](const char* version) {
    HostInventory host{.name = "node1"};
    host.devices = {{.name = "node1/mlx5_1", .firmware = version}};
    return RunRecord{.inventories = {{.hosts = {host}}}};
  };
  EXPECT_THAT(ages.turn_to(with_firmware("1")), IsEmpty());
  EXPECT_EQ(ages.turn_to(with_firmware("2")).size(), 1U);
  EXPECT_EQ(board().all.fresh_for, 0s);
  EXPECT_EQ(board().devices["node1/mlx5_1"].age, std::nullopt);
}

struct Reviewed {
  HistorySelection selection;
  Summary summary;

  explicit Reviewed(std::vector<StoredRun> runs) : selection{select_history(std::move(runs), {})} {
    summary = review_history(selection, {});
  }

  [[nodiscard]] std::set<std::string> standing_pairs() const {
    std::set<std::string> pairs;
    for (const PairHistory& pair : bad_pairs(selection, {}))
      pairs.insert(pair.initiator + pair.target);
    return pairs;
  }

  [[nodiscard]] std::vector<StoredRun> kept() const {
    const std::vector<bool> needs = needed_rounds(selection.runs, summary, {});
    std::vector<StoredRun> runs;
    for (std::size_t run = 0; run < needs.size(); ++run) {
      if (needs[run]) runs.push_back(selection.runs[run]);
    }
    return runs;
  }
};

TEST(VerdictProblems, AHostIsNotBlamedForAnotherHostsDeadCard) {
  const auto devices = watched_devices(3, 2);
  std::set<Pair> failing;
  for (const Pair pair : pairs_among(6)) {
    if (pair.initiator == 5 || pair.target == 5) failing.insert(pair);
  }
  const StoredRun round = made_up_round(2, devices, pairs_among(6), failing);
  const Reviewed reviewed{{made_up_round(1, devices, pairs_among(6), failing), round}};
  const VerdictProblems problems = problems_of(reviewed.summary, round.record);
  EXPECT_THAT(problems.all, HasSubstr("device node2/mlx5_1"));
  EXPECT_THAT(problems.by_host, ElementsAre(testing::Key("node2")));
  EXPECT_EQ(problems.every_host, "");
}

// Each of two pairs has spells in which it always fails, fails now and then, or is healthy.
TEST(NeededRounds, TheStandingsAreThoseOfTheWholeHistory) {
  const auto devices = watched_devices(1, 3);
  const std::vector<Pair> pairs = pairs_among(3);
  for (const std::uint64_t seed : {1, 2}) {
    Random random{seed};
    std::vector<StoredRun> whole;
    std::vector<StoredRun> held;
    std::map<Pair, double> rates{{{0, 1}, 0}, {{1, 2}, 0}};
    std::set<std::size_t> sizes_met;
    for (std::uint64_t number = 1; number <= 240; ++number) {
      std::set<Pair> failing;
      for (auto& [pair, rate] : rates) {
        if (random.chance(rate == 0 ? 0.02 : 0.08))
          rate = std::array{0., 0., .1, 1.}[random.below(4)];
        if (random.chance(rate)) failing.insert(pair);
      }
      held.push_back(whole.emplace_back(made_up_round(number, devices, pairs, failing)));
      if (number % 6 != 0) continue;
      const Reviewed now{held};
      const std::set<std::string> standing = Reviewed{whole}.standing_pairs();
      ASSERT_EQ(now.standing_pairs(), standing) << seed << " at " << number;
      sizes_met.insert(standing.size());
      held = now.kept();
    }
    EXPECT_GT(sizes_met.size(), 1U);
  }
}

TEST(NeededRounds, TheyDoNotGrowWithAFaultsLengthAndGoOnceItIsOver) {
  const auto devices = watched_devices(1, 3);
  std::vector<StoredRun> held;
  std::uint64_t number = 0;
  const auto go_on = [&](int count, const std::set<Pair>& failing) {
    for (int batch = 0; batch < count / 50; ++batch) {
      for (int round = 0; round < 50; ++round)
        held.push_back(made_up_round(++number, devices, pairs_among(3), failing));
      held = Reviewed{held}.kept();
    }
  };
  go_on(50, {});
  EXPECT_EQ(held.size(), 1U);
  go_on(300, {{0, 1}});
  EXPECT_EQ(held.size(), 2U);
  EXPECT_EQ(held.front().record.id, "r51");  // the finding's evidence
  go_on(50, {});
  EXPECT_EQ(held.size(), 51U);  // a failure now would be a relapse
  go_on(100, {});
  EXPECT_EQ(held.size(), 1U);
}

std::vector<std::string> changes_after(FindingLog& log, const std::vector<Finding>& findings) {
  log.update(findings);
  return transformed(std::exchange(log.untold, {}), [](const FindingChange& one) {
    return fmt::format("{} {} {}", one.number, name_of(one.change), name_of(one.finding.kind));
  });
}

TEST(FindingLog, EachChangeIsToldOnceAndNothingClearsWhileItsDevicesFail) {
  const Finding unsure{.kind = FindingKind::ambiguous, .devices = {"a/5", "a/6"}};
  Finding card{.kind = FindingKind::device, .devices = {"a/6"}};
  const Finding path{.devices = {"a/1", "a/2"}};
  FindingLog log;
  EXPECT_THAT(changes_after(log, {unsure, path}),
              ElementsAre("1 appeared ambiguous", "2 appeared path"));
  EXPECT_THAT(changes_after(log, {card}), ElementsAre("3 appeared device", "4 cleared path"));
  card.failed = 100;
  EXPECT_THAT(changes_after(log, {card}), IsEmpty());
  log.update({}, false);
  EXPECT_THAT(log.untold, IsEmpty());
  card.excuse = "passing again";
  EXPECT_THAT(changes_after(log, {card}), ElementsAre("5 cleared ambiguous", "6 cleared device"));
  EXPECT_THAT(changes_after(log, {}), IsEmpty());
}

TEST(BriefLocks, TheyGiveWayToARunThatHasAskedForOne) {
  const std::string stem = fmt::format("test-{}-", fresh_seed());
  const std::vector one{stem + "1"};
  const std::vector two{stem + "2"};
  const std::vector both{stem + "1", stem + "2"};
  DeviceLocks watcher;
  DeviceLocks run;
  EXPECT_EQ(run.try_lock(two), std::nullopt);
  EXPECT_EQ(watcher.try_lock_briefly(both), two);
  run.release();
  EXPECT_THAT(watcher.try_lock_briefly(one), IsEmpty());
  EXPECT_THAT(watcher.try_lock_briefly(one), IsEmpty());
  watcher.release_brief(one);
  EXPECT_THAT(run.try_lock(both), testing::Optional(HasSubstr("is held by")));
  EXPECT_EQ(watcher.try_lock_briefly(two), two);
  watcher.release_brief(one);
  EXPECT_EQ(run.try_lock(both), std::nullopt);
}

}  // namespace
}  // namespace pairqual
