// Whether a series of noisy figures has fallen to a lower level, and is still there.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "matrix/trends/speed_table.hpp"

namespace pairqual::trends {

// The noise that is assumed until some runs have shown more, and how many runs that is worth.
inline constexpr double assumed_noise = 0.03;
inline constexpr double assumed_noise_weight = 2;

struct Point {
  RunNumber run = 0;
  float speed = 0;
  float spread = 1;  // its expected noise. Only the proportions need to be right
};
using Points = std::vector<Point>;

struct Drop {
  RunNumber from = 0;     // the higher level held from this run
  RunNumber until = 0;    // up to this one, without it
  RunNumber onset = 0;    // it has been lower since this run
  RunNumber settled = 0;  // and on its present level since this one
  double depth = 0;
};

// One answer for each series. They must be of one kind, since they share an estimate of the noise.
// The more series and the more `searches` like this one, the surer a drop has to be.
// Each is asked for several times, so that only one is in memory.
std::vector<std::optional<Drop>> find_drops(std::size_t count,
                                            const std::function<Points(std::size_t)>& series_of,
                                            double searches);

// The standard deviation of normal noise whose values differ by these amounts. Steps and outliers
// hardly change it. 0 for none.
double noise_of_differences(std::vector<float> differences);

}  // namespace pairqual::trends
