#include "base/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace pairqual {
namespace {

double log_choose(double all, double chosen) {
  return std::lgamma(all + 1) - std::lgamma(chosen + 1) - std::lgamma(all - chosen + 1);
}

// The chance of this table and of those with more failures in its first row. Each is found from the
// one before, so they must be falling: the first row must not fail less often than the second.
double log_upper_tail(Tally first, Tally second) {
  const auto real = [](std::uint64_t count) { return static_cast<double>(count); };
  const double log_own =
      log_choose(real(first.total()), real(first.failed)) +
      log_choose(real(second.total()), real(second.failed)) -
      log_choose(real(first.total() + second.total()), real(first.failed + second.failed));
  double sum = 1;
  double term = 1;
  while (first.passed > 0 && second.failed > 0 && term > sum * 1e-16) {
    term *= real(first.passed--) * real(second.failed--);
    term /= real(++first.failed) * real(++second.passed);
    sum += term;
  }
  return std::min(0.0, log_own + std::log(sum));
}

}  // namespace

double log_fisher_p(Tally group, Tally rest) {
  if (group.failed == 0 || rest.passed == 0) return 0;
  if (group.failed * rest.total() >= rest.failed * group.total()) {
    return log_upper_tail(group, rest);
  }
  // One less the chance that it gets fewer failures.
  return std::log1p(-std::exp(
      log_upper_tail({rest.passed - 1, rest.failed + 1}, {group.passed + 1, group.failed - 1})));
}

double fisher_p(Tally group, Tally rest) {
  return std::exp(log_fisher_p(group, rest));
}

std::optional<double> median_of(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace pairqual
