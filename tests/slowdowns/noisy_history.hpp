// Seeded tables of speeds with 5% noise, with or without a drop of 15%.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "base/enum_names.hpp"
#include "base/random.hpp"
#include "matrix/trends/slowdowns.hpp"

namespace pairqual::trends {

// `one_sided`: each figure loses an exponential amount, and none gains. `outliers`: normal noise,
// and one figure in 25 also loses 10% to 50%.
enum class NoiseShape : std::uint8_t { normal, one_sided, outliers };
constexpr auto names_of(NoiseShape) {
  return names("normal", "one-sided", "outliers");
}

struct Conditions {
  std::uint32_t devices = 2;  // two have one pair, and more have all
  NoiseShape shape = NoiseShape::normal;
  bool shared = false;  // by all pairs of a run, each of which then has 1% of its own
};

class NoisyHistory {
 public:
  static constexpr RunNumber healthy_runs = 50;
  static constexpr RunNumber all_runs = healthy_runs + 5;

  // There are two models, and at least two hosts. Pairs within a host are faster.
  NoisyHistory(Conditions conditions, std::optional<SlowScope> fault, std::uint64_t seed)
      : conditions_{conditions}, fault_{fault}, random_{seed} {
    const std::uint32_t count = conditions.devices;
    const std::uint32_t each = std::min(count / 2, 8U);
    for (DeviceIndex device = 0; device < count; ++device)
      devices_.push_back({.host = device / each, .model = device % 2, .rail = device % each});
    for (std::uint32_t position = 0; position < (count == 2 ? 2 : count * count); ++position) {
      if (position / count != position % count)
        pairs_.push_back({position / count, position % count});
    }
    culprit_ = pairs_[random_.below(pairs_.size())];
    std::vector<double> shared(all_runs);
    for (double& factor : shared) factor = noise();
    for (const Pair pair : pairs_) {
      const double gbps = pair.initiator / each == pair.target / each ? 390 : 240;
      for (RunNumber run = 0; run < all_runs; ++run) {
        const double factor = conditions.shared ? shared[run] * (1 + 0.01 * normal()) : noise();
        const double left = run >= healthy_runs && is_slow(pair) ? 0.85 : 1;
        samples_.push_back({run, static_cast<float>(std::log(gbps * factor * left))});
      }
    }
  }

  [[nodiscard]] std::vector<SlowGroup> slowdowns_after(RunNumber runs) const {
    SpeedTable table{.devices = devices_, .runs = runs};
    for (std::size_t index = 0; index < pairs_.size(); ++index)
      table.tracks.push_back({pairs_[index], false, {&samples_[index * all_runs], runs}});
    return find_slowdowns(table);
  }

  [[nodiscard]] bool has_a_slow_pair(const SlowGroup& slow) const {
    return std::ranges::any_of(slow.group.tracks,
                               [&](TrackIndex track) { return is_slow(pairs_[track]); });
  }

  [[nodiscard]] bool is_exact(const std::vector<SlowGroup>& found) const {
    TrackList slow;
    for (TrackIndex track = 0; track < pairs_.size(); ++track) {
      if (is_slow(pairs_[track])) slow.push_back(track);
    }
    return found.size() == 1 && found[0].group.scope == fault_ && found[0].group.tracks == slow;
  }

  [[nodiscard]] bool blames_a_healthy_device(const SlowGroup& slow) const {
    return std::ranges::any_of(slow.devices, [&](DeviceIndex one) { return !is_slow({one, one}); });
  }

 private:
  [[nodiscard]] bool is_slow(Pair pair) const {
    const auto is_hit = [&](DeviceIndex device) {
      if (fault_ == SlowScope::model) return device % 2 == culprit_.initiator % 2;
      return fault_ == SlowScope::all ||
             (fault_ == SlowScope::device && device == culprit_.initiator);
    };
    return fault_ == SlowScope::path ? pair == culprit_
                                     : is_hit(pair.initiator) || is_hit(pair.target);
  }

  double uniform() { return (static_cast<double>(random_.next() >> 11U) + 0.5) * 0x1p-53; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  double noise() {
    if (conditions_.shape == NoiseShape::one_sided) return std::pow(uniform(), 0.05);
    const bool stray = conditions_.shape == NoiseShape::outliers && random_.chance(0.04);
    const double loss = stray ? 0.1 + 0.4 * uniform() : 0;
    return (1 + 0.05 * normal()) * (1 - loss);
  }

  Conditions conditions_;
  std::optional<SlowScope> fault_;
  Random random_;
  std::vector<DeviceTraits> devices_;
  std::vector<Pair> pairs_;
  Pair culprit_;
  std::vector<Sample> samples_;
};

struct HealthyScore {
  std::uint32_t ever = 0;  // with an alarm at some length
  std::uint32_t at_the_end = 0;
};

inline HealthyScore score_healthy(Conditions conditions, std::uint32_t histories,
                                  std::uint64_t seed) {
  HealthyScore score;
  for (std::uint32_t number = 0; number < histories; ++number) {
    const NoisyHistory history{conditions, std::nullopt, seed + number};
    RunNumber runs = NoisyHistory::healthy_runs;
    while (runs > 0 && history.slowdowns_after(runs).empty()) --runs;
    score.ever += runs > 0 ? 1 : 0;
    score.at_the_end += runs == NoisyHistory::healthy_runs ? 1 : 0;
  }
  return score;
}

// All are counted after the fifth slow run.
struct DropScore {
  std::uint32_t found = 0;
  std::uint32_t exact = 0;  // as one slowdown, with the right scope and pairs
  std::uint32_t wrong_device = 0;
};

inline DropScore score_drop(Conditions conditions, SlowScope fault, std::uint32_t histories,
                            std::uint64_t seed) {
  DropScore score;
  for (std::uint32_t number = 0; number < histories; ++number) {
    const NoisyHistory history{conditions, fault, seed + number};
    const std::vector<SlowGroup> found = history.slowdowns_after(NoisyHistory::all_runs);
    const auto any = [&](auto test) {
      return std::ranges::any_of(found, [&](const SlowGroup& one) { return (history.*test)(one); });
    };
    score.found += any(&NoisyHistory::has_a_slow_pair) ? 1 : 0;
    score.exact += history.is_exact(found) ? 1 : 0;
    score.wrong_device += any(&NoisyHistory::blames_a_healthy_device) ? 1 : 0;
  }
  return score;
}

}  // namespace pairqual::trends
