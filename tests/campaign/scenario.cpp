#include "tests/campaign/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace pairqual::campaign {
namespace {

void draw_span(Random& random, Planted& fault) {
  if (random.chance(odds::steady)) return;
  const std::uint64_t shape = random.below(3);
  do {
    if (shape != 0) fault.begin = between(random, 1, steps - 1);
    if (shape != 1) fault.end = between(random, 1, steps - 1);
  } while (fault.begin >= fault.end);
}

Planted draw_fault(Random& random, const Layout& layout, Part part, bool always_strikes) {
  Planted fault{.part = std::move(part), .cases = layout.all_cases()};
  if (fault.part.kind == Kind::one_case) {
    fault.cases = 1U << fault.part.one;
  } else if (layout.large_cases() != 0 && random.chance(odds::only_large_cases)) {
    fault.cases = layout.large_cases();
  }
  fault.loops_back = fault.part.may_loop_back() && random.chance(odds::loops_back);
  if (!always_strikes) {
    fault.rates.fill(one_of(random, odds::rates));
    if (fault.part.has_two_ways() && random.chance(odds::rate_for_each_way))
      fault.rates[1] = one_of(random, odds::rates);
  }
  draw_span(random, fault);
  return fault;
}

bool share_a_part(const Layout& layout, const Planted& one, const Planted& other) {
  const bool has_case = one.part.kind == Kind::one_case || other.part.kind == Kind::one_case;
  return (!has_case || one.cases == other.cases) &&
         one.part.cover(layout) == other.part.cover(layout);
}

std::string fault_text(const Layout& layout, const Planted& fault) {
  std::string text = fmt::format("{} {:.0f}%", fault.part.text(layout), 100 * fault.rates[0]);
  if (fault.rates[1] != fault.rates[0]) text += fmt::format("/{:.0f}%", 100 * fault.rates[1]);
  if (fault.part.kind != Kind::one_case && fault.cases != layout.all_cases()) text += " large";
  if (fault.loops_back) text += " +loopback";
  if (fault.begin > 0 || fault.end < steps)
    text += fmt::format(" steps {}-{}", fault.begin, fault.end - 1);
  if (fault.mended.second > 0)
    text += fmt::format(" but not {}-{}", fault.mended.first, fault.mended.second - 1);
  return text;
}

}  // namespace

std::optional<std::size_t> Planted::way(const Layout& layout, const Try& attempt) const {
  if ((cases >> attempt.case_index & 1U) == 0) return std::nullopt;
  if (attempt.pair.initiator == attempt.pair.target && !loops_back) return std::nullopt;
  return part.way(layout, attempt.pair);
}

double Planted::rate(const Layout& layout, const Try& attempt) const {
  const auto through = acts_at(attempt.step) ? way(layout, attempt) : std::nullopt;
  return through ? rates[*through] : 0;
}

void Scenario::strike(Random& random, Try& attempt) const {
  attempt.causes = random.chance(noise) ? by_noise : 0;
  for (std::size_t index = 0; index < faults.size(); ++index) {
    if (random.chance(faults[index].rate(layout, attempt))) attempt.causes |= 1U << index;
  }
}

std::vector<Planted> draw_faults(Random& random, const Layout& layout) {
  const PartList parts{layout};
  const std::vector<Pair> planned = layout.planned.list();
  const bool always_strikes = random.chance(odds::always_strikes);
  const std::uint32_t count = between(random, 1, 3);
  std::vector<Planted> faults;
  while (faults.size() < count) {
    Planted fault = draw_fault(random, layout, parts.draw(random), always_strikes);
    const auto is_covered = [&](Pair pair) { return fault.part.way(layout, pair).has_value(); };
    const auto is_twin = [&](const Planted& other) { return share_a_part(layout, fault, other); };
    if (std::ranges::any_of(planned, is_covered) && std::ranges::none_of(faults, is_twin))
      faults.push_back(std::move(fault));
  }
  return faults;
}

Scenario draw_scenario(std::uint64_t seed) {
  Random random{derive_seed(seed, "scenario")};
  Scenario scenario{.layout = draw_layout(random)};
  scenario.faults = draw_faults(random, scenario.layout);
  if (!random.chance(odds::no_noise)) scenario.noise = one_of(random, odds::noise_rates);
  return scenario;
}

Strikes::Strikes(std::span<const Try> log) {
  for (const Try& attempt : log) {
    hit |= attempt.causes & ~by_noise;
    if (std::has_single_bit(attempt.causes)) struck |= attempt.causes & ~by_noise;
    failures += attempt.causes != 0 ? 1 : 0;
    with_noise += (attempt.causes & by_noise) != 0 ? 1 : 0;
  }
}

std::string scenario_text(const Scenario& scenario, std::span<const Try> log) {
  const auto struck_by = [&](FaultSet cause) {
    return fmt::format(" (struck {})", std::ranges::count(log, cause, &Try::causes));
  };
  std::string text = scenario.layout.text();
  if (!log.empty()) text += fmt::format(", last step {}", log.back().step);
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    text += (index == 0 ? " | " : "; ") + fault_text(scenario.layout, scenario.faults[index]) +
            struck_by(1U << index);
  }
  if (scenario.noise > 0)
    text += fmt::format("; noise {:.2f}%", 100 * scenario.noise) + struck_by(by_noise);
  return text;
}

}  // namespace pairqual::campaign
