#include "harness/conductor/device_claims.hpp"

#include <gtest/gtest.h>

#include <set>

#include "base/random.hpp"
#include "harness/conductor/recent_stalls.hpp"

namespace pairqual {
namespace {

Fleet one_host_with(std::size_t devices, std::uint64_t free_bytes) {
  Fleet fleet{.hosts = {Host{}}, .devices = std::vector<Device>(devices)};
  fleet.hosts[0].survey.available_memory_bytes = free_bytes;
  return fleet;
}

struct Claimed {
  Task task;
  DeviceClaims::Use use;
};

void expect_no_conflict(const std::vector<Claimed>& claimed) {
  std::set<std::pair<DeviceIndex, std::uint32_t>> workers;
  std::map<DeviceIndex, std::set<const Claimed*>> users;
  for (const Claimed& each : claimed) {
    for (const End end : both_ends) {
      EXPECT_LT(each.task.workers[end], Fleet::workers_per_device);
      EXPECT_TRUE(workers.emplace(each.task.pair[end], each.task.workers[end]).second);
      users[each.task.pair[end]].insert(&each);
    }
  }
  for (const auto& [device, all] : users) {
    for (const Claimed* each : all)
      EXPECT_TRUE(each->use != DeviceClaims::Use::exclusive || all.size() == 1);
  }
}

TEST(DeviceClaims, NoWorkerAndNoExclusiveDeviceIsGivenTwice) {
  Random random{21};
  for (const std::uint64_t free_bytes : {std::uint64_t{0}, 200_MiB, 65536_MiB}) {
    DeviceClaims claims{one_host_with(4, free_bytes)};
    std::vector<Claimed> claimed;
    for (int step = 0; step < 1000; ++step) {
      if (!claimed.empty() && random.below(5) < 2) {
        std::swap(claimed[random.below(claimed.size())], claimed.back());
        claims.give_back(claimed.back().task);
        claimed.pop_back();
        continue;
      }
      Task task{.pair = {static_cast<DeviceIndex>(random.below(4)),
                         static_cast<DeviceIndex>(random.below(4))}};
      const auto use = static_cast<DeviceClaims::Use>(random.below(3));
      if (const auto full = claims.take(task, use)) {
        // Nothing would wake a task that waits for a device with no attempt.
        EXPECT_TRUE(std::ranges::any_of(claimed, [&](const Claimed& each) {
          return each.task.pair.initiator == *full || each.task.pair.target == *full;
        }));
      } else {
        claimed.push_back({task, use});
      }
      expect_no_conflict(claimed);
    }
  }
}

TEST(DeviceClaims, AHostsMemoryFilesAndProcessesLimitItsWorkers) {
  const auto workers_of_a_device = [](const HostSurvey& survey) {
    DeviceClaims claims{Fleet{.hosts = {{.survey = survey}}, .devices = std::vector<Device>(32)}};
    std::uint32_t taken = 0;
    for (Task task{.pair = {0, 1}}; !claims.take(task, DeviceClaims::Use::shared);
         ++task.pair.target)
      ++taken;
    EXPECT_TRUE(claims.is_full(0));
    return taken;
  };
  EXPECT_EQ(workers_of_a_device({}), 16);
  EXPECT_EQ(workers_of_a_device({.available_memory_bytes = 0}), 1);
  EXPECT_EQ(workers_of_a_device({.available_memory_bytes = 240_MiB}), 6);
  EXPECT_EQ(workers_of_a_device({.max_open_files = 256}), 1);
  EXPECT_EQ(workers_of_a_device({.max_open_files = 335}), 4);
  EXPECT_EQ(workers_of_a_device({.available_processes = 40}), 1);
  EXPECT_EQ(workers_of_a_device({.available_processes = 72}), 3);
}

TEST(RecentStalls, OneBadPathMakesNoDeviceSuspect) {
  RecentStalls stalls{8};
  stalls.note_stall({5, 6});
  EXPECT_TRUE(stalls.expects_stall({5, 6}));
  EXPECT_TRUE(stalls.expects_stall({6, 5}));
  stalls.note({6, 5}, Attempt{.outcome = Outcome::pass});
  stalls.note_stall({5, 6});
  for (const Pair pair : {Pair{6, 5}, {5, 7}, {7, 6}}) EXPECT_FALSE(stalls.expects_stall(pair));
  EXPECT_FALSE(stalls.explains({5, 6}));
}

TEST(RecentStalls, ADeadDeviceMakesNoPeerSuspectAndOnePassClearsItsRole) {
  RecentStalls stalls{8};
  for (DeviceIndex peer = 1; peer < 8; ++peer) {
    EXPECT_EQ(stalls.expects_stall({peer, 0}), peer > 2);
    stalls.note_stall({peer, 0});
    stalls.note_stall({0, peer});
    EXPECT_EQ(stalls.explains({peer, 0}), peer >= 5);
  }
  EXPECT_FALSE(stalls.expects_stall({1, 2}));
  stalls.note({1, 0}, Attempt{.outcome = Outcome::pass});
  for (DeviceIndex peer = 2; peer < 8; ++peer) stalls.note_stall({peer, 0});
  EXPECT_FALSE(stalls.explains({2, 0}));
  EXPECT_TRUE(stalls.explains({0, 2}));
  stalls.note({0, 2}, Attempt{.outcome = Outcome::fail, .fault = FaultKind::data_mismatch});
  EXPECT_FALSE(stalls.explains({0, 2}));
}

TEST(RecentStalls, OnlyAFailureThatWaitedForItsPeerCounts) {
  const auto expects_after = [](FaultKind fault, Seconds seconds, std::optional<End> failed_end) {
    RecentStalls stalls{2};
    stalls.note(
        {0, 1},
        {.outcome = Outcome::fail, .seconds = seconds, .fault = fault, .failed_end = failed_end});
    return stalls.expects_stall({0, 1});
  };
  EXPECT_TRUE(expects_after(FaultKind::completion_error, Seconds{1}, {}));
  EXPECT_FALSE(expects_after(FaultKind::completion_error, Seconds{0.01}, {}));
  EXPECT_FALSE(expects_after(FaultKind::connect, Seconds{1}, End::target));
  EXPECT_FALSE(expects_after(FaultKind::data_mismatch, Seconds{1}, {}));
}

}  // namespace
}  // namespace pairqual
