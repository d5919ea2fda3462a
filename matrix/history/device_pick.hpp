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

// The devices that a finding with no excuse names alone. Their pairs with a few others may not show
// that: those may all have passed before they broke.
std::set<std::string> failing_devices(HistorySelection selection, const HistoryOptions& options);

// `count` candidates with no bad pair between them, and none that is bad by itself. It prefers
// those whose pairs have all passed, and then those that are in the fewest bad pairs. Throws
// InputError if there are too many ways to try.
std::optional<DevicePick> pick_devices(HistorySelection& selection, const HistoryOptions& options,
                                       std::span<const PickCandidate> candidates,
                                       std::size_t count);

}  // namespace pairqual
