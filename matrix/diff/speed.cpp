#include "matrix/diff/speed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "matrix/statistics.hpp"

namespace pairqual::diagnosis {
namespace {

// The range of sorted values, without the highest and the lowest tenth.
double spread_of(std::span<const double> sorted) {
  if (sorted.empty()) return 0;
  const std::size_t outliers = (sorted.size() + 2) / 10;
  return sorted[sorted.size() - 1 - outliers] - sorted[outliers];
}

}  // namespace

SpeedComparison::SpeedComparison(const AttemptTable& before, SpeedFigure figure) : figure_{figure} {
  for (const Cell& cell : before.cells()) {
    if (const auto median = median_of(samples_of(cell))) medians_[cell.workload].push_back(*median);
  }
  for (auto& entry : medians_) std::ranges::sort(entry.second);
}

// Retests and controls run alone, and are faster for it.
std::vector<double> SpeedComparison::samples_of(const Cell& cell) const {
  std::vector<double> samples;
  for (const Row& row : cell.rows) {
    const Attempt& attempt = *row.attempt;
    if (attempt.purpose != Purpose::planned || attempt.outcome != Outcome::pass) continue;
    if (figure_ == SpeedFigure::bandwidth && attempt.gbps) samples.push_back(*attempt.gbps);
    if (figure_ == SpeedFigure::latency && attempt.latency)
      samples.push_back(attempt.latency->p50_us);
  }
  std::ranges::sort(samples);
  return samples;
}

// Pairs on another grade of link differ by a factor of two or more, and say nothing of the noise.
double SpeedComparison::spread_of_like_pairs(CaseIndex workload, double value) const {
  constexpr double likeness = 1.5;
  constexpr std::size_t fewest_pairs = 8;
  const std::vector<double>& all = medians_.at(workload);
  const std::span<const double> like{std::ranges::lower_bound(all, value / likeness),
                                     std::ranges::upper_bound(all, value * likeness)};
  return like.size() < fewest_pairs ? 0 : spread_of(like);
}

void SpeedComparison::compare(const Cell& before, const Cell& after, CaseChange change,
                              RunDiff& diff) const {
  const std::vector<double> old_samples = samples_of(before);
  const std::vector<double> new_samples = samples_of(after);
  const double was = median_of(old_samples).value_or(0);
  if (was <= 0 || new_samples.empty()) return;
  const double is = *median_of(new_samples);
  const double spread = std::max(
      old_samples.size() > 1 ? spread_of(old_samples) : spread_of_like_pairs(before.workload, was),
      spread_of(new_samples));
  constexpr double rounding = 1e-9;
  if (std::abs(is - was) <= std::max(diff.tolerance * was, spread) + rounding * was) return;
  const bool bandwidth = figure_ == SpeedFigure::bandwidth;
  const std::string_view unit = bandwidth ? "Gb/s" : "us";
  change.before = fmt::format("{:.2f} {}", was, unit);
  change.after = fmt::format("{:.2f} {}", is, unit);
  change.detail = fmt::format("{:+.0f}%; ", 100 * (is - was) / was) +
                  (spread > 0 || old_samples.size() > 1
                       ? fmt::format("the runs' own spread is {:.0f}%", 100 * spread / was)
                       : "measured once, and --repeat would show the spread");
  ((is < was) == bandwidth ? diff.slower : diff.faster).push_back(std::move(change));
}

}  // namespace pairqual::diagnosis
