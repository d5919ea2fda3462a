#include "matrix/records/pair_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/random.hpp"

namespace pairqual {
namespace {

// A PairSet and a plain set, which get the same changes. Few initiators do, so that rows fill.
struct TwinSets {
  DeviceIndex devices;
  Random random;
  PairSet pairs{devices};
  std::set<Pair> expected{};

  DeviceIndex any_device() { return static_cast<DeviceIndex>(random.below(devices)); }
  DeviceIndex any_initiator() { return devices - 1 - any_device() % 3; }

  void change_neighbours() {
    const bool adds = random.chance(0.7);
    Pair pair{any_initiator(), any_device()};
    for (auto left = 1 + random.below(9); left > 0 && pair.target < devices; --left) {
      if (adds) {
        pairs.insert(pair);
        expected.insert(pair);
      } else {
        pairs.erase(pair);
        expected.erase(pair);
      }
      ++pair.target;
    }
  }

  void set_a_row() {
    const DeviceIndex row = any_initiator();
    std::erase_if(expected, [&](Pair pair) { return pair.initiator == row; });
    std::vector<PairSet::Word> bits(PairSet::words_for(devices));
    const double changes = random.chance(0.7) ? 2.0 / devices : 0.5;
    bool inside = random.chance(0.5);
    for (DeviceIndex target = 0; target < devices; ++target) {
      inside = inside != random.chance(changes);
      if (!inside) continue;
      bits[target / PairSet::word_bits] |= PairSet::Word{1} << target % PairSet::word_bits;
      expected.insert({row, target});
    }
    pairs.set_targets(row, bits);
  }

  void erase_a_device() {
    const DeviceIndex device = random.chance(0.5) ? any_initiator() : any_device();
    pairs.erase_device(device);
    std::erase_if(expected,
                  [&](Pair pair) { return pair.initiator == device || pair.target == device; });
  }

  void change() {
    if (random.chance(0.9)) return change_neighbours();
    return random.chance(0.5) ? set_a_row() : erase_a_device();
  }
};

TEST(PairSet, CountsAndListsAsAnOrderedSetDoes) {
  for (const DeviceIndex devices : {1, 7, 32, 33, 64, 65, 96, 128, 300, 512}) {
    TwinSets twins{devices, Random{devices}};
    for (int step = 0; step < 200; ++step) {
      twins.change();
      ASSERT_EQ(twins.pairs.size(), twins.expected.size());
      ASSERT_TRUE(std::ranges::equal(twins.pairs.list(), twins.expected));
      const Pair asked{twins.any_initiator(), twins.any_device()};
      ASSERT_EQ(twins.pairs.contains(asked), twins.expected.contains(asked));
      ASSERT_EQ(twins.pairs.count_targets_of(asked.initiator),
                twins.pairs.targets_of(asked.initiator).size());
    }
  }
}

TEST(PairSet, EqualsAnotherWithTheSamePairsHoweverItWasMade) {
  PairSet thinned{256};
  for (DeviceIndex target = 0; target < 256; target += 2) thinned.insert({5, target});
  for (DeviceIndex target = 2; target < 256; target += 2) thinned.erase({5, target});
  PairSet same{256};
  same.insert({5, 0});
  PairSet other{256};
  other.insert({5, 1});
  EXPECT_TRUE(thinned == same);
  EXPECT_FALSE(thinned == other);
  EXPECT_FALSE(PairSet{255} == PairSet{256});
}

}  // namespace
}  // namespace pairqual
