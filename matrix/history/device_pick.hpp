// Choosing devices for a job from what a history knows of them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "matrix/history/review.hpp"

namespace pairqual {

struct PickCandidate {
  DeviceName pattern;
  std::size_t group = 0;  // only those of one group may be picked together
};

struct DevicePick {
  std::vector<std::size_t> chosen;  // positions among the candidates, in rising order
  bool all_pairs_passed = false;    // false: some pair of them has never been tested
};

// The patterns for a device that a finding with no excuse names alone. Its pairs with the other
// patterns may not show that: they may all have passed before it broke.
std::vector<DeviceName> failing_among(std::span<const DeviceName> patterns,
                                      HistorySelection selection, const HistoryOptions& options);

// `count` candidates with no bad pair between them, and none that is bad by itself. It prefers
// those whose pairs have all passed, and then those that are in the fewest bad pairs. Throws
// InputError if there are too many ways to try.
std::optional<DevicePick> pick_devices(HistorySelection& selection, const HistoryOptions& options,
                                       std::span<const PickCandidate> candidates,
                                       std::size_t count);

}  // namespace pairqual
