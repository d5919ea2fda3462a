// Whether a bandwidth or a latency has moved by more than chance would move it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "matrix/diff/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// The range of sorted values, without the highest and the lowest tenth.
double spread_of(std::span<const double> sorted) {
  if (sorted.empty()) return 0;
  const std::size_t outliers = (sorted.size() + 2) / 10;
  return sorted[sorted.size() - 1 - outliers] - sorted[outliers];
}

}  // namespace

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

void SpeedComparison::add(const Cell& before, const Cell& after, const CaseChange& change) {
  const std::vector<double> old_samples = samples_of(before);
  const std::vector<double> new_samples = samples_of(after);
  const double was = median_of(old_samples).value_or(0);
  if (was <= 0 || new_samples.empty()) return;
  Measured& one =
      measured_.emplace_back(Measured{change, before.workload, was, *median_of(new_samples)});
  if (old_samples.size() + new_samples.size() > 2) {
    one.spread = std::max(spread_of(old_samples), spread_of(new_samples));
  }
  cases_[one.workload].before.push_back(was);
  cases_[one.workload].ratios.push_back(one.is / was);
}

// Two estimates of the noise, each too high in its own circumstance: how similar pairs differed
// before (if they really differ), and how all pairs moved (if many really moved). Twice the lesser
// is some 3.6 standard deviations of a difference, which few of even many healthy pairs will reach.
std::optional<double> SpeedComparison::noise_across_pairs(const Measured& one) const {
  constexpr double likeness = 1.5;  // another grade of link differs by a factor of two or more
  constexpr std::size_t fewest_pairs = 8;
  const AcrossPairs& all = cases_.at(one.workload);
  const std::span<const double> like{std::ranges::lower_bound(all.before, one.was / likeness),
                                     std::ranges::upper_bound(all.before, one.was * likeness)};
  if (like.size() < fewest_pairs) return std::nullopt;
  return 2 * std::min(spread_of(like), one.was * spread_of(all.ratios) / std::sqrt(2.0));
}

void SpeedComparison::report(RunDiff& diff) {
  constexpr double rounding = 1e-9;
  const bool bandwidth = figure_ == SpeedFigure::bandwidth;
  const std::string_view unit = bandwidth ? "Gb/s" : "us";
  for (auto& entry : cases_) {
    std::ranges::sort(entry.second.before);
    std::ranges::sort(entry.second.ratios);
  }
  for (Measured& one : measured_) {
    const std::optional<double> spread = std::max(one.spread, noise_across_pairs(one));
    const double moved = (one.is - one.was) / one.was;
    const double noise = spread.value_or(0) / one.was;
    if (std::abs(moved) <= std::max(diff.tolerance, noise) + rounding) continue;
    one.change.before = fmt::format("{:.2f} {}", one.was, unit);
    one.change.after = fmt::format("{:.2f} {}", one.is, unit);
    one.change.detail = fmt::format("{:+.0f}%", 100 * moved);
    if (spread)
      one.change.detail += fmt::format("; results within each run vary by {:.0f}%", 100 * noise);
    if (!one.spread) one.change.detail += "; measured once, so confirm it with --repeat";
    ((moved < 0) == bandwidth ? diff.slower : diff.faster).push_back(std::move(one.change));
  }
}

}  // namespace pairqual::diagnosis
