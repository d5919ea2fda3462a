// How far the median of some runs moves by chance. Every figure here is a logarithm.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pairqual::diffing {

struct RunValue {
  std::uint32_t run = 0;
  double value = 0;
};

// One figure in each run that has it, less the mean of its side: BEFORE, then AFTER.
using Series = std::array<std::vector<RunValue>, 2>;

double median_value(const std::vector<RunValue>& values);

// The variance of the median of `count` values, each with a variance of 1.
double median_variance(std::size_t count);

// Student's t that is exceeded with this chance, on one side.
double critical_t(double chance, double freedom);

// The median of the chosen series in each run.
Series combined(std::span<const Series> all, std::span<const std::uint32_t> chosen);

struct ChangeErrors {
  std::vector<double> errors;  // the standard error of each series' change of median
  double freedom = 0;          // 0 if no series has two runs on a side
};

// A few runs say little about one series' spread, so like series share one estimate. A series that
// is clearly noisier keeps its own.
ChangeErrors change_errors(std::span<const Series> like);

}  // namespace pairqual::diffing
