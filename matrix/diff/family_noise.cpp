// FamilyNoise.
#include <algorithm>
#include <cmath>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "matrix/diff/shifts.hpp"

namespace pairqual::diffing {
namespace {

constexpr std::size_t fewest_like_pairs = 8;

// The standard deviation that the middle half of the values shows.
double middle_deviation(std::vector<double> values) {
  const double middle = median_of(values).value_or(0);
  for (double& value : values) value = std::abs(value - middle);
  return 1.4826 * median_of(std::move(values)).value_or(0);
}

// A whole run can be slow, which says nothing about any one of its pairs.
std::vector<Series> without(const Series& common, std::vector<Series> all) {
  for (Series& series : all) {
    for (std::size_t side = 0; side < series.size(); ++side) {
      for (RunValue& one : series[side])
        one.value -= std::ranges::lower_bound(common[side], one.run, {}, &RunValue::run)->value;
    }
  }
  return all;
}

// Three or four runs in all say so little of their spread that no drop would be beyond it. `guess`
// stands in for the runs that are missing.
double chance_move(const ChangeErrors& of_runs, double guess, double chance) {
  const double freedom = std::max(of_runs.freedom, 4.0);
  const double own = of_runs.errors.front();
  const double variance = std::lerp(guess * guess, own * own, of_runs.freedom / freedom);
  return critical_t(chance, freedom) * std::sqrt(variance);
}

}  // namespace

double spread_of(std::span<const double> sorted) {
  if (sorted.empty()) return 0;
  const std::size_t outliers = (sorted.size() + 2) / 10;
  return sorted[sorted.size() - 1 - outliers] - sorted[outliers];
}

FamilyNoise::FamilyNoise(const Family& family, double chance)
    : changes{transformed(
          family.pairs,
          [](const Measured& one) { return std::log(std::max(one.is / one.was, least_ratio)); })},
      devices{pairs_by_device(transformed(family.pairs, &Measured::link))},
      device_errors(devices.size()) {
  const bool repeated = std::ranges::any_of(
      family.series, [](const Series& one) { return one[0].size() + one[1].size() > 2; });
  repeated ? measure_between_runs(family, chance) : measure_within_runs(family, chance);
}

// The run is the unit: repetitions within one run share its boot, its neighbours and its hour.
void FamilyNoise::measure_between_runs(const Family& family, double chance) {
  constexpr std::size_t fewest_for_common = 6;
  const auto count = static_cast<double>(changes.size());
  const Series common = combined(family.series, first_indexes(changes.size()));
  const bool apart = changes.size() >= fewest_for_common;
  const std::vector<Series> own = apart ? without(common, family.series) : family.series;
  ChangeErrors of_pairs = change_errors(own);
  errors = std::move(of_pairs.errors);
  if (apart) {
    // Where whole runs differ much, a pair's plain median is only its figure in the middle run.
    const auto step = [](const Series& one) { return median_value(one[1]) - median_value(one[0]); };
    const double common_step = step(common);
    for (std::size_t pair = 0; pair < changes.size(); ++pair) {
      changes[pair] += step(own[pair]) + common_step - step(family.series[pair]);
      errors[pair] *= std::sqrt(count / (count - 1));
    }
  }
  known = true;
  pair_t = critical_t(chance / count, of_pairs.freedom);
  device_t =
      critical_t(chance / std::max(1.0, static_cast<double>(devices.size())), of_pairs.freedom);

  const double of_a_pair = median_of(errors).value_or(0);
  of_all = std::max(chance_move(change_errors({&common, 1}), of_a_pair / 2, chance),
                    critical_t(chance, of_pairs.freedom) * of_a_pair *
                        std::sqrt(median_variance(changes.size())));

  // A busy host slows all pairs of its devices in one run, so their errors do not average out.
  for (const DiffScope scope : {DiffScope::device, DiffScope::initiator, DiffScope::target}) {
    std::vector<Series> like;
    for (const DevicePairs& device : devices) {
      if (device.scope == scope) like.push_back(combined(own, device.pairs));
    }
    const std::vector<double> found = change_errors(like).errors;
    for (std::size_t index = 0, next = 0; index < devices.size(); ++index) {
      if (devices[index].scope == scope) device_errors[index] = found[next++];
    }
  }
}

// Two estimates of the noise, each too high in its own circumstance: how similar pairs differed
// before (if they really differ), and how all pairs moved (if many really moved). Twice the lesser
// range is some 3.6 standard deviations of a difference.
void FamilyNoise::measure_within_runs(const Family& family, double chance) {
  constexpr double likeness = 1.5;  // another grade of link differs by a factor of two or more
  std::vector<double> before = transformed(family.pairs, &Measured::was);
  std::vector<double> ratios =
      transformed(family.pairs, [](const Measured& one) { return one.is / one.was; });
  std::ranges::sort(before);
  std::ranges::sort(ratios);
  for (const Measured& one : family.pairs) {
    const std::span<const double> like{std::ranges::lower_bound(before, one.was / likeness),
                                       std::ranges::upper_bound(before, one.was * likeness)};
    std::optional<double> spread = one.spread;
    if (like.size() >= fewest_like_pairs) {
      spread =
          std::max(spread.value_or(0),
                   2 * std::min(spread_of(like), one.was * spread_of(ratios) / std::sqrt(2.0)));
    }
    within_runs.push_back(spread ? std::optional{*spread / one.was} : std::nullopt);
  }

  known = changes.size() >= fewest_like_pairs;
  errors.assign(changes.size(), 0);
  if (!known) return;
  for (double& value : before) value = std::log(value);
  const double error =
      std::min(middle_deviation(changes), std::sqrt(2.0) * middle_deviation(std::move(before)));
  errors.assign(changes.size(), error);
  const auto count = static_cast<double>(changes.size());
  const double freedom = count / 2;  // the middle half says less than all values would
  pair_t = critical_t(chance / count, freedom);
  device_t = critical_t(chance / std::max(1.0, static_cast<double>(devices.size())), freedom);
  of_all = critical_t(chance, freedom) * error * std::sqrt(median_variance(changes.size()));
}

}  // namespace pairqual::diffing
