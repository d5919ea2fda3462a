#include "matrix/diff/noise.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/sorted.hpp"
#include "base/statistics.hpp"

namespace pairqual::diffing {
namespace {

// The chance that Student's t lies within tan(angle) * sqrt(freedom) of zero.
double chance_within(double angle, int freedom) {
  const double cosine = std::cos(angle);
  const bool odd = freedom % 2 == 1;
  double sum = 0;
  double term = odd ? cosine : 1;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

struct Scatter {
  double squares = 0;
  double freedom = 0;

  [[nodiscard]] double variance() const { return freedom > 0 ? squares / freedom : 0; }
};

// One disturbed run does not move a median, so it must not count as spread either.
Scatter scatter_of(const Series& series) {
  constexpr double fewest_left = 4;
  constexpr double far_out = 6;  // standard deviations of the others
  Scatter all;
  double largest_share = 0;
  for (const std::vector<RunValue>& side : series) {
    if (side.size() < 2) continue;
    const auto count = static_cast<double>(side.size());
    double mean = 0;
    for (const RunValue& one : side) mean += one.value / count;
    for (const RunValue& one : side) {
      const double square = (one.value - mean) * (one.value - mean);
      all.squares += square;
      if (side.size() > 2) largest_share = std::max(largest_share, square * count / (count - 1));
    }
    all.freedom += count - 1;
  }
  const Scatter others{std::max(0.0, all.squares - largest_share), all.freedom - 1};
  const bool disturbed =
      others.freedom >= fewest_left && largest_share > far_out * far_out * others.variance();
  return disturbed ? others : all;
}

}  // namespace

double median_value(const std::vector<RunValue>& values) {
  return median_of(transformed(values, &RunValue::value)).value_or(0);
}

double median_variance(std::size_t count) {
  const auto size = static_cast<double>(count);
  if (count <= 2) return 1 / size;
  return std::numbers::pi / 2 / (size + (count % 2 == 1 ? 0.5 : 1.3));  // within 1% if normal
}

double critical_t(double chance, double freedom) {
  const int whole = static_cast<int>(std::clamp(freedom, 1.0, 300.0));
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 32; ++step) {
    const double middle = (low + high) / 2;
    (chance_within(middle, whole) < 1 - 2 * chance ? low : high) = middle;
  }
  return std::tan(low) * std::sqrt(whole);
}

Series combined(std::span<const Series> all, std::span<const std::uint32_t> chosen) {
  Series medians;
  for (std::size_t side = 0; side < medians.size(); ++side) {
    std::map<std::uint32_t, std::vector<double>> by_run;
    for (const std::uint32_t index : chosen) {
      for (const RunValue& one : all[index][side]) by_run[one.run].push_back(one.value);
    }
    for (auto& [run, values] : by_run)
      medians[side].push_back({run, median_of(std::move(values)).value_or(0)});
  }
  return medians;
}

ChangeErrors change_errors(std::span<const Series> like) {
  constexpr double most_of_median = 20;  // so that a few wild series leave the others alone
  constexpr double clearly_more = 2;
  const std::vector<Scatter> own = transformed(like, scatter_of);
  std::vector<double> variances;
  for (const Scatter& one : own) {
    if (one.freedom > 0) variances.push_back(one.variance());
  }
  const double most = most_of_median * median_of(std::move(variances)).value_or(0);
  Scatter shared;
  for (const Scatter& one : own) {
    shared.squares += std::min(one.variance(), most) * one.freedom;
    shared.freedom += one.freedom;
  }
  ChangeErrors result{.freedom = shared.freedom};
  for (std::size_t index = 0; index < like.size(); ++index) {
    const bool noisier = own[index].variance() > clearly_more * shared.variance();
    result.errors.push_back(std::sqrt(
        (noisier ? own[index] : shared).variance() *
        (median_variance(like[index][0].size()) + median_variance(like[index][1].size()))));
  }
  return result;
}

}  // namespace pairqual::diffing
