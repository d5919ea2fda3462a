// Counting, medians and Fisher's exact test.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace pairqual {

struct Tally {
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;

  [[nodiscard]] std::uint64_t total() const { return passed + failed; }
  Tally& operator+=(Tally more) { return *this = {passed + more.passed, failed + more.failed}; }
  Tally& operator-=(Tally part) { return *this = {passed - part.passed, failed - part.failed}; }
  friend Tally operator-(Tally whole, Tally part) { return whole -= part; }
};

// One-sided: the chance that so many of the failures, or more, would fall to `group` if it failed
// no more often than the `rest`. The logarithm keeps chances apart that are too small for a double.
double log_fisher_p(Tally group, Tally rest);
double fisher_p(Tally group, Tally rest);

std::optional<double> median_of(std::vector<double> values);

}  // namespace pairqual
