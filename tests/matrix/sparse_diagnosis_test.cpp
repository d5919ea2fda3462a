// Diagnosis of runs that stopped trying a cause's pairs once it was plain. PAIRQUAL_CAMPAIGN=full
// runs them once with 128 hosts of 8 devices.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/random.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using Devices = std::function<bool(DeviceIndex)>;
using Pairs = std::function<bool(Pair)>;

bool full_size() {
  const char* setting = std::getenv("PAIRQUAL_CAMPAIGN");
  return setting != nullptr && std::string_view{setting} == "full";
}

// Each rail has four leaves. No two devices have the same name, so only the topology gives rails.
class SparseDiagnosis : public testing::TestWithParam<int> {
 protected:
  SparseDiagnosis() {
    for (DeviceIndex device = 0; device < count; ++device) {
      fabric.facts(device).rail = fmt::format("r{}", rail(device));
      fabric.facts(device).leaf_switch = fmt::format("leaf{}", leaf(device));
    }
  }

  DeviceIndex rail(DeviceIndex device) const { return device % per_host; }
  DeviceIndex host(DeviceIndex device) const { return device / per_host; }
  DeviceIndex leaf(DeviceIndex device) const {
    return rail(device) * 4 + host(device) / (hosts / 4);
  }
  DeviceIndex any() { return static_cast<DeviceIndex>(random.below(count)); }
  Devices same_leaf(DeviceIndex like) const {
    return [=, this](DeviceIndex device) { return leaf(device) == leaf(like); };
  }

  void forget_topology() {
    for (DeviceIndex device = 0; device < count; ++device)
      fabric.facts(device).rail = fabric.facts(device).leaf_switch = "";
  }

  // All its pairs fail. `tries` of them, among those that `worth_trying` allows, are in the plan's
  // results, and the others are skipped.
  void sample(const Pairs& worth_trying, std::uint64_t tries, const std::function<Pair()>& draw) {
    while (tries > 0) {
      const Pair pair = draw();
      if (pair.initiator == pair.target || !worth_trying(pair)) continue;
      tried.insert(pair);
      --tries;
    }
  }

  // Each of `devices` is tried with a few others in each role.
  void cut(const Devices& devices, bool within_too) {
    faults.emplace_back([=](Pair pair) {
      const bool from = devices(pair.initiator);
      const bool to = devices(pair.target);
      return from != to || (from && within_too);
    });
    const auto crosses = [&](Pair pair) {
      return devices(pair.initiator) != devices(pair.target) &&
             (!isolated || rail(pair.initiator) == rail(pair.target));
    };
    for (DeviceIndex device = 0; device < count; ++device) {
      if (!devices(device)) continue;
      sample(crosses, 3 + random.below(6), [&] { return Pair{device, any()}; });
      sample(crosses, 3 + random.below(6), [&] { return Pair{any(), device}; });
    }
  }

  void isolate_rails() {
    isolated = true;
    faults.emplace_back([this](Pair pair) { return rail(pair.initiator) != rail(pair.target); });
    for (DeviceIndex from = 0; from < per_host; ++from) {
      for (DeviceIndex to = 0; to < per_host; ++to) {
        sample(faults.back(), from == to ? 0 : 1 + random.below(3), [&] {
          return Pair{host(any()) * per_host + from, host(any()) * per_host + to};
        });
      }
    }
  }

  std::vector<Finding> findings(std::size_t max_controls = 0) {
    fabric.behaviours.emplace_back([this](Pair pair, Attempt& attempt) {
      if (std::ranges::none_of(faults, [&](const Pairs& hits) { return hits(pair); })) return;
      const bool runs = tried.contains(pair) || attempt.purpose != Purpose::planned;
      attempt.outcome = runs ? Outcome::fail : Outcome::skip;
      if (!runs) attempt.reason_code = ReasonCode::known_cause;
    });
    std::vector<Finding> found = fabric.run_all().findings;
    // Each cause may have a few that confirm it.
    EXPECT_LE(fabric.asked.size(), max_controls + 24 * found.size());
    for (const Finding& finding : found)
      EXPECT_LT(text_of(finding).size(), 1500U) << text_of(finding);
    return found;
  }

  std::string named(std::string kind, const Devices& devices) const {
    for (DeviceIndex device = 0; device < count; ++device) {
      if (devices(device)) kind += fmt::format(" {}", device);
    }
    return kind;
  }
  std::string all_rails() const {
    return named("partition", [](DeviceIndex) { return true; });
  }

  const DeviceIndex hosts = full_size() ? 128 : 16;
  const DeviceIndex per_host = full_size() ? 8 : 4;
  const DeviceIndex count = hosts * per_host;
  const std::size_t controls_of_a_partition = std::size_t{4} * per_host;
  Random random{static_cast<std::uint64_t>(GetParam())};
  ModelFabric fabric{count, {"put.1k"}, per_host};
  std::vector<Pairs> faults;
  PairSet tried{count};
  bool isolated = false;
};

INSTANTIATE_TEST_SUITE_P(Seeds, SparseDiagnosis, testing::Range(0, full_size() ? 1 : 8));

TEST_P(SparseDiagnosis, ADeadCard) {
  const DeviceIndex dead = any();
  if (GetParam() % 2 == 1) forget_topology();
  cut([=](DeviceIndex device) { return device == dead; }, true);
  EXPECT_THAT(briefs(findings(4)), ElementsAre(fmt::format("device {}", dead)));
}

TEST_P(SparseDiagnosis, ADeadHost) {
  const Devices dead = [this, like = any()](DeviceIndex device) {
    return host(device) == host(like);
  };
  if (GetParam() % 2 == 1) forget_topology();
  cut(dead, true);
  EXPECT_THAT(briefs(findings()), ElementsAre(named("host", dead)));
}

TEST_P(SparseDiagnosis, ADeadLeaf) {
  const DeviceIndex like = any();
  cut(same_leaf(like), true);
  const std::vector<Finding> found = findings();
  ASSERT_THAT(briefs(found), ElementsAre(named("switch", same_leaf(like))));
  EXPECT_THAT(found[0].summary,
              HasSubstr(fmt::format("switch leaf{} ({} devices): 0 of", leaf(like), hosts / 4)));
}

TEST_P(SparseDiagnosis, ALeafWithoutUplinks) {
  const Devices behind = same_leaf(any());
  cut(behind, false);
  const std::vector<Finding> found = findings();
  ASSERT_THAT(briefs(found), ElementsAre(named("switch", behind)));
  EXPECT_THAT(found[0].next_step, HasSubstr("uplinks"));
}

TEST_P(SparseDiagnosis, TwoLeavesWithoutUplinksAreNoPartition) {
  const DeviceIndex first = any();
  const DeviceIndex second = (first + 1) % count;
  cut(same_leaf(first), false);
  cut(same_leaf(second), false);
  EXPECT_THAT(briefs(findings()), UnorderedElementsAre(named("switch", same_leaf(first)),
                                                       named("switch", same_leaf(second))));
}

TEST_P(SparseDiagnosis, IsolatedRails) {
  if (GetParam() % 2 == 1) forget_topology();
  isolate_rails();
  const std::vector<Finding> found = findings(controls_of_a_partition);
  ASSERT_THAT(briefs(found), ElementsAre(all_rails()));
  EXPECT_EQ(found[0].groups.size(), per_host);
  EXPECT_THAT(found[0].next_step, HasSubstr("--pairs rail"));
}

TEST_P(SparseDiagnosis, IsolatedRailsOfOneLeafEachBlameNoSwitch) {
  for (DeviceIndex device = 0; device < count; ++device) {
    if (GetParam() % 2 == 0 || rail(device) == 0)
      fabric.facts(device).leaf_switch = fabric.facts(device).rail;
  }
  isolate_rails();
  EXPECT_THAT(briefs(findings(controls_of_a_partition)), ElementsAre(all_rails()));
}

TEST_P(SparseDiagnosis, IsolatedRailsDoNotHideALeaf) {
  const Devices behind = same_leaf(any());
  isolate_rails();
  cut(behind, GetParam() % 2 == 0);
  EXPECT_THAT(briefs(findings(controls_of_a_partition)),
              UnorderedElementsAre(all_rails(), named("switch", behind)));
}

TEST_P(SparseDiagnosis, DeadSpinesBlameNoLeaf) {
  faults.emplace_back([this](Pair pair) { return leaf(pair.initiator) != leaf(pair.target); });
  sample(faults.back(), std::uint64_t{4} * count, [&] { return Pair{any(), any()}; });
  const std::vector<Finding> found = findings(4 * controls_of_a_partition);
  ASSERT_THAT(briefs(found), ElementsAre(all_rails()));
  EXPECT_THAT(found[0].next_step, HasSubstr("spines"));
}

TEST_P(SparseDiagnosis, OneBadPath) {
  const DeviceIndex from = any();
  const Pair bad{from, (from + 1 + any() % (count - 1)) % count};
  faults.emplace_back([=](Pair pair) { return pair == bad; });
  tried.insert(bad);
  EXPECT_THAT(briefs(findings()),
              ElementsAre(fmt::format("path {} {}", bad.initiator, bad.target)));
}

TEST_P(SparseDiagnosis, AllButOneCardOfALeafAreNotTheLeaf) {
  const DeviceIndex spared = any();
  cut([=, this](DeviceIndex device) { return leaf(device) == leaf(spared) && device != spared; },
      true);
  const std::vector<Finding> found = findings(std::size_t{2} * hosts);
  EXPECT_EQ(found.size(), hosts / 4 - 1);
  for (const Finding& finding : found) EXPECT_EQ(finding.kind, FindingKind::device);
}

TEST_P(SparseDiagnosis, ALeafThatFailsNowAndThen) {
  const Devices behind = same_leaf(any());
  fabric.fail_when([&](Pair pair, const Attempt&) {
    return (behind(pair.initiator) || behind(pair.target)) && random.chance(0.3);
  });
  EXPECT_THAT(briefs(fabric.run_all().findings), ElementsAre(named("switch", behind)));
}

TEST_P(SparseDiagnosis, ALeafOrAHostThatDiesInMidRun) {
  const bool of_host = GetParam() % 2 == 1;
  const DeviceIndex like = any();
  const Devices dead = [=, this](DeviceIndex device) {
    return of_host ? host(device) == host(like) : leaf(device) == leaf(like);
  };
  const std::size_t passed_before = random.below(std::uint64_t{count} * (count - 2));
  fabric.fail_when([&](Pair pair, const Attempt&) {
    return fabric.run.attempts.size() > passed_before &&
           (dead(pair.initiator) || dead(pair.target));
  });
  EXPECT_THAT(briefs(findings(count)), ElementsAre(named(of_host ? "host" : "switch", dead)));
}

TEST_P(SparseDiagnosis, OneBadUplinkThatSomePairsHashToIsItsLeaf) {
  const Devices behind = same_leaf(any());
  const PairSet unlucky = fabric.pairs_where([&](Pair pair) {
    return behind(pair.initiator) != behind(pair.target) && random.chance(0.25);
  });
  fabric.fail_when([&](Pair pair, const Attempt&) { return unlucky.contains(pair); });
  EXPECT_THAT(briefs(fabric.run_all().findings), ElementsAre(named("switch", behind)));
}

TEST_P(SparseDiagnosis, AFewFailuresOfOneCardShowItsLeafCutOff) {
  const DeviceIndex card = any();
  const Devices behind = same_leaf(card);
  faults.emplace_back([=](Pair pair) { return behind(pair.initiator) != behind(pair.target); });
  sample(faults.back(), 3, [&] { return Pair{card, any()}; });
  sample(faults.back(), 3, [&] { return Pair{any(), card}; });
  fabric.allowed = tried;
  EXPECT_THAT(briefs(findings()), ElementsAre(named("switch", behind)));
}

TEST_P(SparseDiagnosis, ALeafThatFailsInOneDirection) {
  const Devices behind = same_leaf(any());
  const End end = GetParam() % 2 == 0 ? End::initiator : End::target;
  cut(behind, true);
  faults.back() = [=](Pair pair) { return behind(pair[end]); };
  EXPECT_THAT(briefs(findings(hosts)), ElementsAre(named("switch", behind)));
}

TEST_P(SparseDiagnosis, ALeafWhosePortsAreAllDown) {
  const Devices behind = same_leaf(any());
  faults.emplace_back([=](Pair pair) { return behind(pair.initiator) || behind(pair.target); });
  for (DeviceIndex device = 0; device < count; ++device) {
    if (!behind(device)) continue;
    Attempt& check = fabric.attempt({device, device}, std::string{device_check_case});
    check.outcome = Outcome::fail;
    check.fault = FaultKind::connect;
    check.failed_end = End::initiator;
    check.reason_code = ReasonCode::port_down;
  }
  const std::vector<Finding> found = findings();
  ASSERT_THAT(briefs(found), ElementsAre(named("switch", behind)));
  EXPECT_THAT(found[0].summary, HasSubstr("every port is down"));
}

}  // namespace
}  // namespace pairqual
