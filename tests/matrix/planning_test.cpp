// From a list of devices to pairs under way: selection, the plan and the scheduler.
#include <gmock/gmock.h>

#include <set>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/plan/pair_plan.hpp"
#include "matrix/plan/pair_scheduler.hpp"

namespace pairqual {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<DeviceName> devices_of(std::string_view list) {
  std::vector<DeviceName> devices;
  for (const std::string& name : split(list, ' ')) devices.push_back(DeviceName::parse(name));
  return devices;
}

std::string selected(std::string_view list, std::string_view available) {
  const std::vector<DeviceName> devices = devices_of(available);
  std::vector<std::string> found;
  for (const Selected& each : select_devices(list, devices)) {
    found.push_back(devices[each.device].full());
  }
  return join(found, " ");
}

TEST(Selection, ReadsEveryFormOfAList) {
  constexpr const char* all = "a/m_0 a/m_1 a/m_1:2 a/m_15 b/m_0 b/m_1";
  const std::map<std::string, std::string> meanings{{"", all},
                                                    {"m_*", all},
                                                    {"m_1", "a/m_1 b/m_1"},
                                                    {"m_1:2, b/0", "a/m_1:2 b/m_0"},
                                                    {"a/15,a/1", "a/m_1 a/m_15"},
                                                    {"0-1", "a/m_0 a/m_1 b/m_0 b/m_1"},
                                                    {"*:2", "a/m_1:2"},
                                                    {"^m_1*", "a/m_0 b/m_0"},
                                                    {"a/*,^m_0,m_15", "a/m_1 a/m_1:2"}};
  for (const auto& [list, meaning] : meanings) EXPECT_EQ(selected(list, all), meaning) << list;
  EXPECT_THAT(select_devices("m_*,1", devices_of("a/m_0 a/m_1")),
              testing::ElementsAre(Selected{0, false}, Selected{1, true}));
}

TEST(Selection, RefusesWhatMatchesNothingOrTooMuchAndListsTheChoices) {
  for (const char* list : {"m", "5", "0", "2-1", "1-99999999999", "c/1", "1,,2", "^m_9", "m_1:2"}) {
    EXPECT_THAT([&] { selected(list, "a/m_1 a/m_2 a/m_15"); },
                ThrowsMessage<InputError>(HasSubstr("valid: a/m_1, a/m_2, a/m_15")))
        << list;
  }
  EXPECT_THAT([] { selected("1", "a/m_1 a/rxe1"); },
              ThrowsMessage<InputError>(HasSubstr("m_1, rxe1")));
  EXPECT_THAT([] { selected("1", "a/m_1 b/m_0"); }, ThrowsMessage<InputError>(HasSubstr("on b")));
}

TEST(Selection, ANumberKeepsItsDeviceWhenOthersDropOffTheBus) {
  Random random{1};
  for (int round = 0; round < 100; ++round) {
    const std::uint64_t wanted = random.below(30);
    std::vector<std::string> present;
    for (std::uint64_t number = 0; number < 30; ++number) {
      if (number == wanted || random.chance(0.6))
        present.push_back("a/m_" + std::to_string(number));
    }
    EXPECT_EQ(selected(std::to_string(wanted), join(present, " ")),
              "a/m_" + std::to_string(wanted));
  }
}

// As "0>1 1>0", by position among the devices.
std::string planned(const std::string& modes, PairRequest request = {},
                    std::string_view available = "a/m0 a/m1 b/m0 b/m1") {
  const std::vector<DeviceName> devices = devices_of(available);
  request.modes = PairModes::parse(modes);
  std::vector<std::string> found;
  for (const Pair pair :
       plan_pairs(request, devices, std::vector<std::string>(devices.size())).planned.list()) {
    found.push_back(std::to_string(pair.initiator) + ">" + std::to_string(pair.target));
  }
  return join(found, " ");
}

TEST(PairPlan, ModesNarrowEachOtherAndLoopbackAdds) {
  EXPECT_EQ(planned("intra-host"), "0>1 1>0 2>3 3>2");
  EXPECT_EQ(planned("inter-host"), "0>2 0>3 1>2 1>3 2>0 2>1 3>0 3>1");
  EXPECT_EQ(planned("rail"), "0>2 1>3 2>0 3>1");
  EXPECT_EQ(planned("rail,intra-host"), "");
  EXPECT_EQ(planned("loopback"), "0>0 1>1 2>2 3>3");
  EXPECT_EQ(planned("all,loopback", {}, "a/m0 a/m1"), "0>0 0>1 1>0 1>1");
  EXPECT_EQ(planned("all", {}, "a/m0"), "0>0");
  EXPECT_EQ(planned("inter-host", {}, "a/m0"), "");
  for (const char* bad : {"", "ring", "sample:0", "sample:", "sample:99999999999", "@", "rail,"}) {
    EXPECT_THAT([&] { PairModes::parse(bad); }, ThrowsMessage<InputError>(HasSubstr("sample:K")))
        << bad;
  }
}

TEST(PairPlan, TakesOneDirectionOrBoth) {
  EXPECT_EQ(planned("all", {.from = "a/0", .to = "b/1"}), "0>3");
  EXPECT_EQ(planned("all", {.from = "a/0", .to = "b/1", .both_ways = true}), "0>3 3>0");
  EXPECT_EQ(planned("all", {.to = "a/1"}), "0>1 2>1 3>1");
  EXPECT_EQ(planned("all", {.from = "a/1", .to = "a/1"}), "1>1");
}

TEST(PairPlan, ReadsAFileAsPeopleAndReportsWriteIt) {
  EXPECT_EQ(
      planned("@f", {.file_content = "Initiator,Target\r\n\"a/m0\",\"b/m1\"\r\n\r\n"
                                     "# a note\na/m1 -> a/m0  # another\nb/0<->b/1\nb/0\tb/0"}),
      "0>3 1>0 2>2 2>3 3>2");
  for (const char* content : {"0 1\n0", "0 1\n0 1 0", "0 1\n0 m9"}) {
    EXPECT_THAT([&] { planned("@pairs.txt", {.file_content = content}); },
                ThrowsMessage<InputError>(HasSubstr("pairs.txt:2: ")));
  }
}

TEST(PairPlan, AFileGivesALoopbackOnlyWhereItNamesOneDeviceTwice) {
  EXPECT_EQ(planned("@f", {.file_content = "m0 m0"}), "0>2 2>0");
  EXPECT_EQ(planned("@f", {.file_content = "a/m0 a/*"}), "0>1");
  EXPECT_EQ(planned("inter-host,@f", {.file_content = "a/m0 a/m0\na/m0 b/m0"}), "0>2");
  EXPECT_EQ(planned("loopback,@f", {.file_content = "0 1"}, "a/m0 a/m1"), "0>0 0>1 1>1");
}

TEST(PairPlan, GroupsMayNameDevicesThatWereNotChosenButNoneTwice) {
  const std::vector<DeviceName> all = devices_of("a/m0 a/m1 a/m2 a/m3 a/m4");
  const std::vector<DeviceName> chosen = devices_of("a/m0 a/m1 a/m4");
  const PairPlan plan = plan_pairs({.groups = "0-1;2-3"}, chosen, std::vector<std::string>(3), all);
  EXPECT_EQ(plan.planned.list(), (std::vector<Pair>{{0, 1}, {1, 0}}));
  EXPECT_THAT(plan.without_peer, testing::ElementsAre(2));
  EXPECT_THAT([] { planned("all", {.groups = "0-1;1"}); },
              ThrowsMessage<InputError>(HasSubstr("two groups")));
}

struct Cluster {
  explicit Cluster(Random& random) : groups(1 + random.below(3)) {
    const std::uint64_t cards = 1 + random.below(5);
    for (std::uint64_t number = cards * (1 + random.below(4)); number-- > 0;) {
      devices.push_back(
          {"h" + std::to_string(number / cards), "m" + std::to_string(number % cards)});
      fabrics.emplace_back(random.chance(0.8) ? "roce" : "ib");
      group_of.push_back(random.below(groups.size()));
      std::string& list = groups[group_of.back()];
      list += (list.empty() ? "" : ",") + devices.back().full();
    }
  }

  [[nodiscard]] bool fits(const std::string& mode, Pair pair) const {
    const DeviceName& from = devices[pair.initiator];
    const DeviceName& to = devices[pair.target];
    if (from == to || group_of[pair.initiator] != group_of[pair.target]) return false;
    if (mode == "rail") return from.device == to.device;
    return mode == "all" || (mode == "intra-host") == (from.host == to.host);
  }

  std::vector<std::string> groups;
  std::vector<DeviceName> devices;
  std::vector<std::string> fabrics;
  std::vector<std::uint64_t> group_of;
};

void check_plan(const Cluster& cluster, const std::string& mode, std::size_t peers) {
  const auto plan_of = [&](const std::string& modes) {
    return plan_pairs({.modes = PairModes::parse(modes), .groups = join(cluster.groups, ";")},
                      cluster.devices, cluster.fabrics);
  };
  const PairPlan whole = plan_of(mode);
  const PairPlan sample = plan_of(mode + ",sample:" + std::to_string(peers));
  std::size_t across_fabrics = 0;
  for (DeviceIndex from = 0; from < cluster.devices.size(); ++from) {
    std::size_t possible = 0;
    std::size_t sampled = 0;
    for (DeviceIndex to = 0; to < cluster.devices.size(); ++to) {
      const bool fits = cluster.fits(mode, {from, to});
      const bool wanted = fits && cluster.fabrics[from] == cluster.fabrics[to];
      across_fabrics += fits && !wanted ? 1 : 0;
      ASSERT_EQ(whole.planned.contains({from, to}), wanted);
      ASSERT_EQ(sample.allowed.contains({from, to}), wanted || from == to) << "controls too";
      ASSERT_LE(sample.planned.contains({from, to}), wanted);
      possible += wanted ? 1 : 0;
      sampled += sample.planned.contains({from, to}) ? 1 : 0;
    }
    EXPECT_EQ(sampled, std::min(possible, peers));
    EXPECT_EQ(std::ranges::count(sample.without_peer, from), possible == 0 ? 1 : 0);
  }
  EXPECT_EQ(whole.not_applicable, across_fabrics);
}

TEST(PairPlan, NeverCrossesGroupsOrFabricsAndGivesEachDeviceItsPeers) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random{seed};
    const Cluster cluster{random};
    if (cluster.devices.size() == 1) continue;
    for (const char* mode : {"all", "intra-host", "inter-host", "rail"}) {
      check_plan(cluster, mode, 1 + random.below(4));
    }
  }
}

TEST(PairPlan, ASampleTargetsEveryDeviceEquallyAndFollowsItsSeed) {
  constexpr const char* nine = "a/0 a/1 a/2 a/3 a/4 a/5 a/6 a/7 a/8";
  std::set<std::string> samples;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::string sample = planned("sample:3", {.seed = seed}, nine);
    EXPECT_EQ(sample, planned("sample:3", {.seed = seed}, nine));
    samples.insert(sample);
    for (const char device : std::string_view{"012345678"}) {
      EXPECT_EQ(std::ranges::count(sample, device), 3 + 3);
    }
  }
  EXPECT_GT(samples.size(), 15);
}

// Ends pairs in a random order, and now and then retires a device.
void check_schedule(Random& random) {
  const auto count = static_cast<DeviceIndex>(1 + random.below(9));
  const auto any_device = [&] { return static_cast<DeviceIndex>(random.below(count)); };
  PairSet pairs{count};
  for (std::uint64_t left = random.below(100); left > 0; --left) {
    pairs.insert({any_device(), any_device()});
  }
  PairScheduler scheduler{pairs};
  std::vector<Pair> waiting = pairs.list();
  std::vector<Pair> running;
  const auto holding = [](DeviceIndex device) {
    return [device](Pair pair) { return pair.initiator == device || pair.target == device; };
  };
  const auto is_free = [&](Pair pair) {
    return std::ranges::none_of(running, holding(pair.initiator)) &&
           std::ranges::none_of(running, holding(pair.target));
  };
  while (true) {
    while (const auto pair = scheduler.take()) {
      ASSERT_TRUE(is_free(*pair));
      ASSERT_EQ(std::erase(waiting, *pair), 1);
      running.push_back(*pair);
    }
    ASSERT_TRUE(std::ranges::none_of(waiting, is_free)) << "a pair waits although it could run";
    ASSERT_EQ(scheduler.waiting(), waiting.size());
    if (running.empty()) return;
    if (random.chance(0.05)) {
      const DeviceIndex retired = any_device();
      scheduler.withdraw(retired);
      std::erase_if(waiting, holding(retired));
    }
    std::swap(running[random.below(running.size())], running.back());
    scheduler.give_back(running.back());
    running.pop_back();
  }
}

TEST(PairScheduler, RunsEachPairOnceNeverSharesADeviceAndLeavesNoneWaitingInVain) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random{seed};
    check_schedule(random);
  }
}

}  // namespace
}  // namespace pairqual
