// Plants faults at random and scores the diagnosis. PAIRQUAL_CAMPAIGN=full runs the 1,000 trials of
// each kind whose figures docs/diagnosis.md gives.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/random.hpp"
#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "tests/matrix/model_fabric.hpp"

namespace pairqual {
namespace {

bool full_campaign() {
  const char* setting = std::getenv("PAIRQUAL_CAMPAIGN");
  return setting != nullptr && std::string_view{setting} == "full";
}

constexpr DeviceIndex per_host = 4;
const std::vector<std::string> campaign_cases{"put.1k", "get.1k", "put.64k", "get.64k"};

// A cause, planted or diagnosed, in terms that owe nothing to the code under test.
struct Fault {
  FindingKind kind = FindingKind::path;
  std::vector<DeviceIndex> devices;
  std::vector<int> sides;  // of a partition, by device; 0 for none
  std::set<std::string> cases;

  [[nodiscard]] bool has(DeviceIndex device) const {
    return std::ranges::find(devices, device) != devices.end();
  }
  [[nodiscard]] bool hits(Pair pair, const std::string& name) const {
    if (!cases.contains(name)) return false;
    const DeviceIndex from = pair.initiator;
    const DeviceIndex to = pair.target;
    switch (kind) {
      case FindingKind::path: return from == devices[0] && to == devices[1];
      case FindingKind::pair: return from != to && has(from) && has(to);
      case FindingKind::initiator: return has(from);
      case FindingKind::target: return has(to);
      case FindingKind::device:
      case FindingKind::host: return has(from) || has(to);
      case FindingKind::partition: return sides[from] * sides[to] != 0 && sides[from] != sides[to];
      default: return true;
    }
  }
};
using Faults = std::vector<Fault>;

Fault random_fault(Random& random, DeviceIndex devices) {
  const auto any = [&](DeviceIndex bound) { return static_cast<DeviceIndex>(random.below(bound)); };
  constexpr std::array kinds{FindingKind::path,      FindingKind::pair,    FindingKind::initiator,
                             FindingKind::target,    FindingKind::device,  FindingKind::host,
                             FindingKind::partition, FindingKind::workload};
  Fault fault{.kind = kinds[any(kinds.size())],
              .devices = {any(devices)},
              .cases = {campaign_cases.begin(), campaign_cases.end()}};
  if (random.chance(0.25)) fault.cases = {"put.64k", "get.64k"};
  const DeviceIndex first = fault.devices[0];
  if (fault.kind == FindingKind::path || fault.kind == FindingKind::pair) {
    fault.devices.push_back((first + 1 + any(devices - 1)) % devices);
  } else if (fault.kind == FindingKind::host) {
    fault.devices.clear();
    for (DeviceIndex device = 0; device < devices; ++device) {
      if (device / per_host == first / per_host) fault.devices.push_back(device);
    }
  } else if (fault.kind == FindingKind::partition) {
    fault.devices.clear();
    for (DeviceIndex device = 0; device < devices; ++device) {
      fault.sides.push_back(1 + static_cast<int>(device % 2));
    }
    for (DeviceIndex at = 1; at < devices; ++at)
      std::swap(fault.sides[at], fault.sides[any(at + 1)]);
  } else if (fault.kind == FindingKind::workload) {
    fault.devices.clear();
    fault.cases = {campaign_cases[any(4)]};
  }
  return fault;
}

DeviceIndex number_of(const std::string& name) {
  return static_cast<DeviceIndex>(std::stoul(name.substr(name.find("/d") + 2)));
}

// An ambiguous finding gives its candidate of that number, or its last.
Fault as_fault(const Finding& finding, DeviceIndex devices, std::size_t candidate) {
  Candidate cause{finding.kind, finding.devices};
  if (!finding.candidates.empty())
    cause = finding.candidates[std::min(candidate, finding.candidates.size() - 1)];
  Fault fault{
      cause.kind, {}, std::vector<int>(devices), {finding.cases.begin(), finding.cases.end()}};
  for (const std::string& name : cause.devices) fault.devices.push_back(number_of(name));
  for (std::size_t side = 0; side < finding.groups.size(); ++side) {
    for (const std::string& name : finding.groups[side])
      fault.sides[number_of(name)] = static_cast<int>(side) + 1;
  }
  return fault;
}

struct Trial {
  explicit Trial(std::uint64_t seed, DeviceIndex max_devices) : random{seed} {
    devices = static_cast<DeviceIndex>(8 + random.below(max_devices - 7));
    ModelFabric fabric{devices, campaign_cases, per_host};
    for (std::uint64_t count = 1 + random.below(3); count > 0; --count) {
      const Fault& fault = planted.emplace_back(random_fault(random, devices));
      fabric.fail_when(
          [fault](Pair pair, const Attempt& made) { return fault.hits(pair, made.case_name); });
    }
    findings = fabric.run_all().findings;

    std::size_t index = 0;
    for (const Pair pair : fabric.plan().pairs.list()) {
      for (const std::string& name : campaign_cases) {
        while (fabric.run.attempts[index].purpose != Purpose::planned) ++index;
        const Outcome outcome = fabric.run.attempts[index++].outcome;
        if (outcome != Outcome::skip) results.push_back({pair, &name, outcome == Outcome::fail});
      }
    }
  }

  [[nodiscard]] Faults found(std::size_t candidate = 0) const {
    Faults faults;
    for (const Finding& finding : findings) faults.push_back(as_fault(finding, devices, candidate));
    return faults;
  }

  // To be ambiguous is exact only if each candidate has the same effect.
  [[nodiscard]] bool is_exact() const {
    std::size_t candidates = 1;
    for (const Finding& finding : findings)
      candidates = std::max(candidates, finding.candidates.size());
    for (std::size_t candidate = 0; candidate < candidates; ++candidate) {
      if (!has_the_effect(found(candidate))) return false;
    }
    return findings.size() <= visible().size();
  }

  // Whether these faults would fail just the attempts that failed.
  [[nodiscard]] bool has_the_effect(const Faults& faults) const {
    return std::ranges::all_of(results, [&](const Result& result) {
      return result.failed == std::ranges::any_of(faults, [&](const Fault& fault) {
               return fault.hits(result.pair, *result.name);
             });
    });
  }

  // The planted faults, less those that the others mask.
  [[nodiscard]] Faults visible() const {
    Faults faults = planted;
    for (std::ptrdiff_t index = std::ssize(faults) - 1; index >= 0; --index) {
      Faults others = faults;
      others.erase(others.begin() + index);
      if (has_the_effect(others)) faults = others;
    }
    return faults;
  }

  // Two partitions can leave a device with no peer, which no outcome tells from a dead device.
  [[nodiscard]] bool is_cut_off(DeviceIndex device) const {
    return std::ranges::none_of(results, [&](const Result& result) {
      return !result.failed && (result.pair.initiator == device || result.pair.target == device);
    });
  }

  // A device or host finding needs a planted fault of that device's own; a pair, one on that pair.
  [[nodiscard]] std::vector<DeviceIndex> healthy_but_blamed() const {
    std::vector<DeviceIndex> blamed;
    const auto of_a_pair = [](FindingKind kind) {
      return kind == FindingKind::path || kind == FindingKind::pair;
    };
    for (const Finding& finding : findings) {
      if (finding.kind == FindingKind::ambiguous || finding.kind == FindingKind::partition)
        continue;
      for (const std::string& name : finding.devices) {
        const auto accounts_for_it = [&](const Fault& real) {
          return real.has(number_of(name)) && of_a_pair(real.kind) == of_a_pair(finding.kind);
        };
        if (std::ranges::none_of(planted, accounts_for_it)) blamed.push_back(number_of(name));
      }
    }
    return blamed;
  }

  struct Result {
    Pair pair;
    const std::string* name;
    bool failed;
  };
  Random random;
  DeviceIndex devices = 0;
  Faults planted;
  std::vector<Finding> findings;
  std::vector<Result> results;
};

std::string described(const Faults& faults) {
  std::string text;
  for (const Fault& fault : faults) {
    text += fmt::format(" [{}", name_of(fault.kind));
    for (const DeviceIndex device : fault.devices) text += fmt::format(" {}", device);
    text += fmt::format("; {}]", join(fault.cases, ","));
  }
  return text;
}

TEST(Campaign, PlantedFaultsAreDiagnosedExactly) {
  const int trials = full_campaign() ? 1000 : 100;
  int exact = 0;
  int ambiguous = 0;
  int blaming = 0;
  std::size_t planted = 0;
  std::size_t masked = 0;
  for (int seed = 0; seed < trials; ++seed) {
    const Trial trial{static_cast<std::uint64_t>(seed), full_campaign() ? 64U : 16U};
    const std::size_t visible = trial.visible().size();
    planted += trial.planted.size();
    masked += trial.planted.size() - visible;
    const bool right = trial.is_exact();
    ambiguous +=
        right && std::ranges::count(trial.findings, FindingKind::ambiguous, &Finding::kind) > 0 ? 1
                                                                                                : 0;
    exact += right ? 1 : 0;
    const std::vector<DeviceIndex> blamed = trial.healthy_but_blamed();
    blaming += blamed.empty() ? 0 : 1;
    for (const DeviceIndex device : blamed) EXPECT_TRUE(trial.is_cut_off(device)) << seed;
    if (right && blamed.empty()) continue;
    fmt::print("seed {}: planted{}, found{}\n", seed, described(trial.planted),
               described(trial.found()));
  }
  fmt::print(
      "{} matrices: {} exact ({} rightly ambiguous), {} blame a healthy device; {} of {} faults "
      "masked\n",
      trials, exact, ambiguous, blaming, masked, planted);
  EXPECT_GE(exact, trials * 99 / 100);
  EXPECT_LE(blaming, trials / 1000);
}

// 40 runs of one attempt a pair. One path fails 20% of the time, and all else 0.1%.
void score_histories(DeviceIndex devices, int trials, int least_found) {
  int found = 0;
  int blaming = 0;
  ModelFabric fabric{devices, {"put.1k"}};
  fabric.run_plan();
  const std::vector<Pair> pairs = fabric.plan().pairs.list();
  std::vector<StoredRun> runs(40, fabric.run);
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (Attempt& attempt : runs[run].attempts)
      attempt.id = fmt::format("{}-{}", attempt.id.str(), run);
  }
  for (int seed = 0; seed < trials; ++seed) {
    Random random{static_cast<std::uint64_t>(seed)};
    const std::size_t bad = random.below(pairs.size());
    for (StoredRun& run : runs) {
      for (std::size_t index = 0; index < pairs.size(); ++index) {
        const bool fails = random.chance(index == bad ? 0.2 : 0.001);
        run.attempts[index].outcome = fails ? Outcome::fail : Outcome::pass;
      }
    }
    std::vector<std::string> named = briefs(summarize(runs).findings);
    found += static_cast<int>(
        std::erase(named, fmt::format("path {} {}", pairs[bad].initiator, pairs[bad].target)));
    std::erase_if(named, [](const std::string& text) { return text.starts_with("ambiguous"); });
    blaming += named.empty() ? 0 : 1;
  }
  fmt::print("{} histories of {} devices: {} find the path, {} blame anything else\n", trials,
             devices, found, blaming);
  EXPECT_GE(found, least_found);
  EXPECT_LE(blaming, trials / 100);
}

TEST(Campaign, AnIntermittentPathIsFoundAmongEightDevices) {
  const int trials = full_campaign() ? 1000 : 100;
  score_histories(8, trials, trials * 95 / 100);
}

TEST(Campaign, AnIntermittentPathIsFoundAmongSixtyFourDevices) {
  score_histories(64, full_campaign() ? 1000 : 5, full_campaign() ? 950 : 4);
}

}  // namespace
}  // namespace pairqual
