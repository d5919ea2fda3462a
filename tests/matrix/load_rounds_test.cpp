#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "base/random.hpp"
#include "matrix/plan/load_rounds.hpp"

namespace pairqual {
namespace {

// Each rail has a leaf for every `hosts_per_leaf` hosts; with 0, the switches are unknown.
std::vector<Placement> cluster(std::uint32_t hosts, std::uint32_t cards,
                               std::uint32_t hosts_per_leaf) {
  std::vector<Placement> places;
  for (std::uint32_t host = 0; host < hosts; ++host) {
    for (std::uint32_t card = 0; card < cards; ++card) {
      places.push_back({.device = fmt::format("node{}/mlx5_{}", host, card),
                        .rail = fmt::format("mlx5_{}", card)});
      if (hosts_per_leaf > 0)
        places.back().leaf_switch = fmt::format("leaf{}.{}", card, host / hosts_per_leaf);
    }
  }
  return places;
}

PairSet pairs_where(std::size_t devices, const auto& wanted) {
  PairSet pairs{devices};
  for (DeviceIndex from = 0; from < devices; ++from) {
    for (DeviceIndex to = 0; to < devices; ++to) {
      if (wanted(Pair{from, to})) pairs.insert({from, to});
    }
  }
  return pairs;
}

void expect_sound(const Rounds& rounds, const PairSet& plan, std::size_t fewest,
                  std::size_t limit) {
  std::set<Pair> seen;
  for (const std::vector<Pair>& round : rounds) {
    EXPECT_GE(round.size(), 2);
    std::set<DeviceIndex> senders;
    std::map<DeviceIndex, std::size_t> targets;
    for (const Pair pair : round) {
      EXPECT_TRUE(plan.contains(pair));
      EXPECT_TRUE(seen.insert(pair).second);
      EXPECT_TRUE(senders.insert(pair.initiator).second);
      ++targets[pair.target];
    }
    for (const auto& [target, count] : targets) {
      EXPECT_FALSE(senders.contains(target));
      EXPECT_GE(count, fewest);
      EXPECT_LE(count, limit);
    }
  }
}

TEST(LoadRounds, StayWithinAnyPlanAndTheirBounds) {
  std::size_t rounds_made = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random{seed};
    const auto count = [&](std::uint32_t bound) {
      return static_cast<std::uint32_t>(random.below(bound));
    };
    const std::vector<Placement> places = cluster(1 + count(6), 1 + count(5), count(4));
    const double density = count(11) / 10.0;
    const PairSet plan = pairs_where(places.size(), [&](Pair) { return random.chance(density); });
    const Rounds disjoint = disjoint_rounds(places, plan);
    const Rounds gathered = many_to_one_rounds(places, plan);
    expect_sound(disjoint, plan, 1, 1);
    expect_sound(gathered, plan, 2, max_senders_to_one);
    EXPECT_LE(disjoint.size(), 8);
    EXPECT_LE(gathered.size(), 12);
    rounds_made += disjoint.size() + gathered.size();
  }
  EXPECT_GT(rounds_made, 1000);
}

TEST(LoadRounds, FillEveryLeafsUplinksInOneDirectionAtATime) {
  const std::vector<Placement> places = cluster(32, 4, 8);
  for (const bool only_rails : {false, true}) {
    const PairSet plan = pairs_where(places.size(), [&](Pair pair) {
      return !only_rails || places[pair.initiator].rail == places[pair.target].rail;
    });
    std::map<std::string, std::size_t> times_filled;
    std::size_t within = 0;
    for (const std::vector<Pair>& round : disjoint_rounds(places, plan)) {
      EXPECT_EQ(round.size(), places.size() / 2);
      std::map<std::string, std::size_t> leaving;
      for (const Pair pair : round) {
        const Placement& from = places[pair.initiator];
        if (from.leaf_switch != places[pair.target].leaf_switch) ++leaving[from.leaf_switch];
      }
      // The last to choose may find that it has met the one partner that is left.
      for (const auto& [leaf, count] : leaving) times_filled[leaf] += count >= 7 ? 1 : 0;
      within += leaving.empty() ? 1 : 0;
    }
    EXPECT_EQ(within, 2);
    EXPECT_EQ(times_filled.size(), 16);
    for (const auto& [leaf, times] : times_filled) EXPECT_EQ(times, 3) << leaf;
  }
}

TEST(LoadRounds, ReachEachOf1024DevicesFromOtherHosts) {
  const std::vector<Placement> places = cluster(128, 8, 0);
  const PairSet plan = pairs_where(places.size(), [](Pair) { return true; });
  const Rounds disjoint = disjoint_rounds(places, plan);
  for (const Rounds& rounds : {disjoint, many_to_one_rounds(places, plan)}) {
    std::set<DeviceIndex> targets;
    for (const std::vector<Pair>& round : rounds) {
      for (const Pair pair : round) {
        EXPECT_NE(host_of(places[pair.initiator]), host_of(places[pair.target]));
        targets.insert(pair.target);
      }
    }
    EXPECT_EQ(targets.size(), places.size());
  }
  for (const Pair pair : disjoint.front()) EXPECT_EQ(pair.target, pair.initiator + 512);
}

}  // namespace
}  // namespace pairqual
