#include "tests/campaign/likelihood.hpp"

#include <cmath>
#include <tuple>

namespace pairqual::campaign {
namespace {

// In place of 0, so that logarithms can be subtracted.
constexpr double next_to_never = 1e-15;

using ByStep = std::array<double, steps>;

// `gains` says how much likelier a fault makes the outcomes of each step.
double over_spans(const ByStep& gains, std::uint32_t last_step, Spans spans) {
  constexpr double each_shape = (1 - odds::steady) / 3;
  static const double steady = std::log(odds::steady);
  static const double one_edge = std::log(each_shape / (steps - 1));
  static const double two_edges = std::log(each_shape * 2 / ((steps - 1) * (steps - 2)));
  double from_start = 0;
  double from_later = impossible;  // over all beginnings so far
  double total = impossible;
  for (std::uint32_t step = 0; step <= last_step; ++step) {
    if (step > 0 && spans.ended)
      total = log_sum(total, log_sum(from_start + one_edge, from_later + two_edges));
    from_start += gains[step];
    if (step > 0) from_later = log_sum(from_later, 0) + gains[step];
  }
  if (!spans.lasting) return total;
  const double unreached_ends = std::log(steps - 1 - last_step);
  return log_sum(total, log_sum(from_start + log_sum(steady, one_edge + unreached_ends),
                                from_later + log_sum(one_edge, two_edges + unreached_ends)));
}

double chance_of_rates(std::size_t out, std::size_t back, bool two_ways) {
  constexpr double each = 1.0 / odds::rates.size();
  const double apart = two_ways ? odds::rate_for_each_way : 0;
  const double wavering = apart * each * each + (out == back ? (1 - apart) * each : 0);
  const bool always = out == back && odds::rates[out] == 1;
  return (1 - odds::always_strikes) * wavering + (always ? odds::always_strikes : 0);
}

using ByRate = std::array<ByStep, odds::rates.size()>;

double over_rates(const std::array<ByRate, 2>& gains, bool two_ways, std::uint32_t last_step,
                  Spans spans) {
  double total = impossible;
  for (std::size_t out = 0; out < odds::rates.size(); ++out) {
    for (std::size_t back = 0; back < odds::rates.size(); ++back) {
      const double chance = chance_of_rates(out, back, two_ways);
      if (chance == 0) continue;
      ByStep both = gains[0][out];
      for (std::uint32_t step = 0; step < steps; ++step) both[step] += gains[1][back][step];
      total = log_sum(total, std::log(chance) + over_spans(both, last_step, spans));
    }
  }
  return total;
}

}  // namespace

double log_sum(double one, double other) {
  const auto [low, high] = std::minmax(one, other);
  return low + 12 > high ? high + std::log1p(std::exp(low - high)) : high;
}

Likelihood::Likelihood(const Scenario& scenario, std::span<const Try> log, FaultSet known)
    : scenario_{scenario}, log_{log}, known_{known} {
  noise_.push_back({next_to_never, std::log(odds::no_noise)});
  for (const double rate : odds::noise_rates)
    noise_.push_back({rate, std::log((1 - odds::no_noise) / odds::noise_rates.size())});
  std::map<std::pair<double, bool>, double> counts;
  for (const Try& attempt : log) ++counts[{survival(attempt), attempt.causes == 0}];
  for (Noise& noise : noise_) {
    for (const auto& [key, count] : counts) {
      const double passes = key.first * (1 - noise.rate);
      noise.likelihood += count * std::log(key.second ? passes : 1 - passes);
    }
  }
}

double Likelihood::survival(const Try& attempt) const {
  double chance = 1;
  for (std::size_t index = 0; index < scenario_.faults.size(); ++index) {
    if ((known_ >> index & 1U) != 0)
      chance *= 1 - scenario_.faults[index].rate(scenario_.layout, attempt);
  }
  return chance;
}

double Likelihood::with_no_more() const {
  double total = impossible;
  for (const Noise& noise : noise_) total = log_sum(total, noise.likelihood);
  return total;
}

double Likelihood::with(const Planted& fault, Spans spans) const {
  std::array<ByStep, 2> passes{};
  std::map<std::tuple<std::size_t, std::uint32_t, double>, double> failures;
  for (const Try& attempt : log_) {
    const auto way = fault.way(scenario_.layout, attempt);
    if (!way) continue;
    ++(attempt.causes == 0 ? passes[*way][attempt.step]
                           : failures[{*way, attempt.step, survival(attempt)}]);
  }
  double total = impossible;
  for (const Noise& noise : noise_) {
    std::array<ByRate, 2> gains{};
    for (std::size_t rate = 0; rate < odds::rates.size(); ++rate) {
      const double spared = std::max(1 - odds::rates[rate], next_to_never);
      const double of_a_pass = std::log(spared);
      for (std::uint32_t cell = 0; cell < 2 * steps; ++cell)
        gains[cell / steps][rate][cell % steps] = passes[cell / steps][cell % steps] * of_a_pass;
      for (const auto& [key, count] : failures) {
        const auto [way, step, survives] = key;
        const double before = survives * (1 - noise.rate);
        gains[way][rate][step] += count * std::log((1 - before * spared) / (1 - before));
      }
    }
    total = log_sum(total, noise.likelihood + over_rates(gains, fault.part.has_two_ways(),
                                                         log_.back().step, spans));
  }
  return total;
}

}  // namespace pairqual::campaign
