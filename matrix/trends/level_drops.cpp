// Each series is cut into levels. What the levels leave over shows the noise: its size, and how
// often and how far single runs stray. The last level is then held against the earlier ones.
#include "matrix/trends/level_drops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <span>

namespace pairqual::trends {
namespace {

// Evidence is the logarithm of a likelihood ratio. After a change, run tests/slowdowns again.
constexpr double evidence_for_a_level = 6;
constexpr double evidence_for_a_drop = 7;
constexpr double evidence_for_a_recovery = 5.5;
// A shorter stretch is no level to fall from, unless it is the first.
constexpr std::size_t well_kept_runs = 5;
// In standard deviations. A run that is further from its level is a stray.
constexpr double stray_distance = 2.5;
constexpr double usual_stray = 0.15;
constexpr double least_noise = 0.002;
constexpr std::size_t most_differences = 20'000;

using Stretch = std::span<const Point>;

struct Level {
  Stretch points;
  double speed = 0;
  double weight = 0;
};
using Levels = std::vector<Level>;

double weight_of(const Point& point) {
  return 1 / (point.spread * point.spread);
}

float middle_of(std::span<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// A mean on which strays have little pull.
Level level_of(Stretch points, double scale) {
  std::vector<float> speeds(points.size());
  std::ranges::transform(points, speeds.begin(), &Point::speed);
  const double middle = middle_of(speeds);
  double sum = 0;
  double weight = 0;
  for (const Point& point : points) {
    const double reach = stray_distance * scale * point.spread;
    sum += weight_of(point) * std::clamp(point.speed - middle, -reach, reach);
    weight += weight_of(point);
  }
  return {points, middle + sum / weight, weight};
}

// The scale of the noise, before any level is known. The series have `total` points.
double rough_scale(std::size_t series, const auto& series_of, std::size_t total) {
  std::vector<float> differences;
  double spreads = 0;
  for (std::size_t index = 0; index < series; index += 1 + total / most_differences) {
    const auto points = series_of(index);
    for (std::size_t at = 1; at < points.size(); ++at) {
      const float spread = (points[at].spread + points[at - 1].spread) / 2;
      differences.push_back((points[at].speed - points[at - 1].speed) / spread);
      spreads += spread;
    }
  }
  if (differences.empty()) return 1;
  const auto count = static_cast<double>(differences.size());
  const double spread = spreads / count;
  const double seen = noise_of_differences(std::move(differences)) * spread;
  const double variance =
      (assumed_noise_weight * assumed_noise * assumed_noise + count / 2 * seen * seen) /
      (assumed_noise_weight + count / 2);
  return std::max(std::sqrt(variance), least_noise) / spread;
}

double rough_scale(Stretch points) {
  return rough_scale(
      1, [&](std::size_t) { return points; }, points.size());
}

// Where two levels fit far better than one, or 0.
std::size_t best_cut(Stretch points, double scale) {
  double sum = 0;
  double weight = 0;
  for (const Point& point : points) {
    sum += weight_of(point) * point.speed;
    weight += weight_of(point);
  }
  const double mean = sum / weight;
  double best = 2 * evidence_for_a_level * scale * scale;
  std::size_t cut = 0;
  double left_sum = 0;
  double left = 0;
  for (std::size_t size = 1; size + fewest_runs <= points.size(); ++size) {
    const Point& point = points[size - 1];
    left_sum += weight_of(point) * (point.speed - mean);
    left += weight_of(point);
    const double fit = left_sum * left_sum * weight / (left * (weight - left));
    if (size >= fewest_runs && fit > best) {
      best = fit;
      cut = size;
    }
  }
  return cut;
}

// Pulls each point towards the median of the five around it, which keeps steps where they are.
Points without_strays(Stretch points, double scale) {
  std::array<float, 2 * fewest_runs - 1> near{};
  Points calm{points.begin(), points.end()};
  for (std::size_t at = 0; at < points.size(); ++at) {
    const std::size_t first =
        std::min(at - std::min(at, near.size() / 2), points.size() - near.size());
    std::ranges::transform(points.subspan(first, near.size()), near.begin(), &Point::speed);
    const float middle = middle_of(near);
    const auto reach = static_cast<float>(stray_distance * scale * points[at].spread);
    calm[at].speed = std::clamp(points[at].speed, middle - reach, middle + reach);
  }
  return calm;
}

Levels levels_of(const Points& points, double scale) {
  if (points.empty()) return {};
  if (best_cut(points, scale) == 0) return {level_of(points, scale)};
  // One pair may be far noisier than its like.
  if (const double own = rough_scale(points); own > 1.5 * scale) scale = own;
  const Points calm = without_strays(points, scale);
  Levels levels;
  std::vector<std::size_t> ends{points.size()};
  for (std::size_t first = 0; !ends.empty();) {
    const std::size_t size = ends.back() - first;
    if (const std::size_t cut = best_cut(Stretch{calm}.subspan(first, size), scale); cut > 0) {
      ends.push_back(first + cut);
      continue;
    }
    levels.push_back(level_of(Stretch{points}.subspan(first, size), scale));
    first += size;
    ends.pop_back();
  }
  return levels;
}

// A level that outlasts its points.
struct LevelOutline {
  std::size_t points = 0;
  double speed = 0;
  double weight = 0;
};

Levels levels_from(const std::vector<LevelOutline>& outlines, Stretch points) {
  Levels levels;
  for (const LevelOutline& outline : outlines) {
    levels.push_back({points.first(outline.points), outline.speed, outline.weight});
    points = points.subspan(outline.points);
  }
  return levels;
}

// The strays on one side: their share of all runs, and how far past stray_distance they go.
struct Tail {
  double share = 0;
  double length = 0;

  [[nodiscard]] double log_chance(double distance) const {
    return std::log(share) - std::max(distance - stray_distance, 0.0) / length;
  }
};

// Normal in the middle, with an exponential tail on each side.
struct Noise {
  double scale = 1;
  double freedom = 0;  // the degrees of freedom of `scale`
  Tail slow;
  Tail fast;

  // `for_each_level` hands each level of the like series to its argument.
  Noise(const auto& for_each_level, double rough) {
    double levels = 0;
    const auto each_distance = [&](const auto& visit) {
      levels = 0;
      for_each_level([&](const Level& level) {
        ++levels;
        for (const Point& point : level.points)
          visit((point.speed - level.speed) / point.spread, point.spread);
      });
    };
    double count = 0;
    double squares = 0;
    double spreads = 0;
    each_distance([&](double distance, double spread) {
      squares += std::min(distance * distance, stray_distance * stray_distance * rough * rough);
      spreads += spread;
      ++count;
    });
    constexpr double left_by_the_limit = 0.978;  // of a normal variance
    const double spread = spreads / count;
    freedom = assumed_noise_weight + count - levels;
    const double assumed = assumed_noise_weight * std::pow(assumed_noise / spread, 2);
    scale = std::max(std::sqrt((assumed + squares / left_by_the_limit) / freedom),
                     least_noise / spread);
    each_distance([&](double distance, double) {
      const double excess = std::abs(distance) / scale - stray_distance;
      if (excess <= 0) return;
      Tail& tail = distance < 0 ? slow : fast;
      tail = {tail.share + 1, tail.length + excess};
    });
    // A few runs with no stray do not show that there are none.
    const double usual = std::max(2.0, usual_stray / (scale * spread));
    for (Tail* tail : {&slow, &fast})
      *tail = {(tail->share + 0.5) / (count + 10), (tail->length + usual) / (tail->share + 1)};
  }

  // In standard deviations.
  [[nodiscard]] double distance(const Point& point, double level) const {
    return (point.speed - level) / (point.spread * scale);
  }

  [[nodiscard]] double log_density(double distance) const {
    const double normal = -(distance * distance + std::log(2 * std::numbers::pi)) / 2;
    if (std::abs(distance) <= stray_distance) return normal;
    const Tail& tail = distance < 0 ? slow : fast;
    return std::max(normal, tail.log_chance(std::abs(distance)) - std::log(tail.length));
  }
};

// Student's test, which allows for a scale that few runs have set too low.
double evidence_of_the_means(const Level& before, const Level& after, const Noise& noise) {
  const double squared = std::pow((before.speed - after.speed) / noise.scale, 2) /
                         (1 / before.weight + 1 / after.weight);
  return noise.freedom / 2 * std::log1p(squared / noise.freedom);
}

// Allows for strays: a slow run is no more surprising than slow runs have been.
double evidence_of_the_runs(const Level& before, const Level& after, const Noise& noise) {
  double evidence = 0;
  for (const Point& point : after.points) {
    const double from_old = noise.distance(point, before.speed);
    evidence += std::min(
        noise.log_density(noise.distance(point, after.speed)) - noise.log_density(from_old),
        -noise.slow.log_chance(-from_old) - 1);
  }
  return evidence;
}

// Whether the latest runs are back on the old level, though too few to be a level themselves.
bool is_back(const Level& before, const Level& now, const Noise& noise) {
  double evidence = 0;
  double shortfall = 0;
  for (std::size_t runs = 1; runs <= std::min(now.points.size(), well_kept_runs); ++runs) {
    const Point& point = now.points[now.points.size() - runs];
    evidence += (std::pow(noise.distance(point, now.speed), 2) -
                 std::pow(noise.distance(point, before.speed), 2)) /
                2;
    shortfall += before.speed - point.speed - least_drop;
    if (evidence > evidence_for_a_recovery && shortfall < 0) return true;
  }
  return false;
}

// Most false alarms would be brief, or shallow, or early in a history. A real drop outgrows that.
double extra_evidence(const Levels& levels, const Level& after, double depth) {
  const auto runs =
      static_cast<double>(std::to_address(after.points.end()) - levels.front().points.data());
  const std::size_t missing = well_kept_runs - std::min(well_kept_runs, after.points.size());
  const double if_brief = 2 * static_cast<double>(missing);
  const double if_shallow = std::clamp(60 * (0.14 - depth), 0.0, 3.5);
  const double if_early = depth < 0.25 ? std::clamp(2 * std::log(50 / runs), 0.0, 2.4) : 0;
  return if_brief + if_shallow + if_early;
}

struct Fall {
  Drop drop;
  double sureness = 0;
};

std::optional<Fall> fall_from(const Levels& levels, std::size_t index, const Noise& noise,
                              double needed) {
  const Level& before = levels[index];
  const Level& now = levels.back();
  const double depth = before.speed - now.speed;
  // Where pairs have few figures, a series shows only half of their drop.
  if (depth < least_drop / 2 || (index > 0 && before.points.size() < well_kept_runs)) return {};
  std::size_t first = levels.size() - 1;
  while (levels[first - 1].speed < before.speed - depth / 4) --first;
  const Level after =
      level_of({levels[first].points.data(), now.points.data() + now.points.size()}, noise.scale);
  const auto is_low = [&](const Point& point) {
    return point.speed < (before.speed + after.speed) / 2;
  };
  const auto runs_on_each_side =
      static_cast<std::size_t>(std::min(std::ranges::count_if(after.points, is_low),
                                        std::ranges::count_if(before.points, std::not_fn(is_low))));
  needed += extra_evidence(levels, after, depth);
  const double sureness = evidence_of_the_means(before, after, noise);
  if (runs_on_each_side < fewest_runs || sureness < needed ||
      evidence_of_the_runs(before, after, noise) < needed || is_back(before, now, noise)) {
    return {};
  }
  return Fall{{before.points.front().run, levels[index + 1].points.front().run,
               after.points.front().run, now.points.front().run, depth},
              sureness};
}

// The surest fall. But a large last step is an event of its own, with a cause of its own.
std::optional<Drop> drop_of(const Levels& levels, const Noise& noise, double needed) {
  constexpr std::size_t most_levels = 200;
  std::optional<Fall> best;
  std::optional<Fall> last_step;
  for (std::size_t index = levels.size() - std::min(levels.size(), most_levels);
       index + 1 < levels.size(); ++index) {
    last_step = fall_from(levels, index, noise, needed);
    if (last_step && (!best || last_step->sureness > best->sureness)) best = last_step;
  }
  if (!best) return {};
  if (last_step && last_step->drop.depth > std::max(2 * least_drop, best->drop.depth / 3))
    return last_step->drop;
  return best->drop;
}

}  // namespace

double noise_of_differences(std::vector<float> differences) {
  constexpr double median_difference = 0.954;  // between two standard normal values
  if (differences.empty()) return 0;
  for (float& difference : differences) difference = std::abs(difference);
  return middle_of(differences) / median_difference;
}

std::vector<std::optional<Drop>> find_drops(std::size_t count,
                                            const std::function<Points(std::size_t)>& series_of,
                                            double searches) {
  std::vector<std::optional<Drop>> drops(count);
  std::size_t total = 0;
  double judged = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t size = series_of(index).size();
    total += size;
    if (size >= 2 * fewest_runs) ++judged;
  }
  if (judged == 0) return drops;
  const double rough = rough_scale(count, series_of, total);
  std::vector<std::vector<LevelOutline>> outlines(count);
  const auto each_level = [&](const auto& visit) {
    for (std::size_t index = 0; index < count; ++index) {
      const Points points = series_of(index);
      if (outlines[index].empty()) {
        for (const Level& level : levels_of(points, rough))
          outlines[index].push_back({level.points.size(), level.speed, level.weight});
      }
      std::ranges::for_each(levels_from(outlines[index], points), visit);
    }
  };
  const Noise shared{each_level, rough};
  const double needed = evidence_for_a_drop + std::log(searches * judged);
  for (std::size_t index = 0; index < count; ++index) {
    if (outlines[index].size() < 2) continue;
    const Points points = series_of(index);
    const Levels levels = levels_from(outlines[index], points);
    const Noise own{[&](const auto& visit) { std::ranges::for_each(levels, visit); },
                    std::max(rough, rough_scale(points))};
    const bool noisier = own.scale > shared.scale * (1 + 2.5 / std::sqrt(2 * own.freedom));
    drops[index] = drop_of(levels, noisier ? own : shared, needed);
  }
  return drops;
}

}  // namespace pairqual::trends
