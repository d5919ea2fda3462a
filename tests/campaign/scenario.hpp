// A cluster with planted faults, and what they did to its attempts.
#pragma once

#include <array>

#include "tests/campaign/parts.hpp"

namespace pairqual::campaign {

// How faults are drawn. The oracle takes these as its prior.
namespace odds {
inline constexpr double always_strikes = 0.4;  // of a cluster: all its faults have rate 1
inline constexpr std::array rates{0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0};
inline constexpr double rate_for_each_way = 1.0 / 3;
inline constexpr double only_large_cases = 0.25;
inline constexpr double loops_back = 0.5;  // it is in the card or the software, and not in a cable
inline constexpr double steady = 0.4;      // the rest begin, end, or do both, in equal shares
inline constexpr double no_noise = 0.5;
inline constexpr std::array noise_rates{0.0001, 0.0003, 0.001, 0.003, 0.01};
}  // namespace odds

// A run's time is told in steps: equal shares of the plan's attempts. What comes after the plan is
// in the step of its last attempt, so no fault begins or ends while the controls run.
inline constexpr std::uint32_t steps = 40;

using FaultSet = std::uint32_t;  // a bit for each of Scenario::faults
inline constexpr FaultSet by_noise = 1U << 3U;

struct Try {
  Pair pair;
  std::uint32_t case_index = 0;
  std::uint32_t step = 0;
  FaultSet causes = 0;  // all that struck it; none if it passed
};

struct Planted {
  Part part;
  CaseSet cases = 0;
  bool loops_back = false;
  std::array<double, 2> rates{1, 1};  // by Part::way
  std::uint32_t begin = 0;
  std::uint32_t end = steps;                       // the first step without it
  std::pair<std::uint32_t, std::uint32_t> mended;  // steps between those two that are without it

  // As Part::way, at any time.
  [[nodiscard]] std::optional<std::size_t> way(const Layout& layout, const Try& attempt) const;
  [[nodiscard]] bool acts_at(std::uint32_t step) const {
    return step >= begin && step < end && (step < mended.first || step >= mended.second);
  }
  [[nodiscard]] double rate(const Layout& layout, const Try& attempt) const;
};

struct Scenario {
  Layout layout;
  std::vector<Planted> faults;
  double noise = 0;

  // Sets the attempt's causes.
  void strike(Random& random, Try& attempt) const;
};

// One to three faults on distinct parts.
std::vector<Planted> draw_faults(Random& random, const Layout& layout);
Scenario draw_scenario(std::uint64_t seed);

// What the faults did.
struct Strikes {
  FaultSet hit = 0;     // they had a part in some failure
  FaultSet struck = 0;  // they were the only cause of some failure
  std::uint64_t failures = 0;
  std::uint64_t with_noise = 0;

  explicit Strikes(std::span<const Try> log);
};

// The layout, the faults and the noise, each with the failures that it alone caused.
std::string scenario_text(const Scenario& scenario, std::span<const Try> log);

}  // namespace pairqual::campaign
