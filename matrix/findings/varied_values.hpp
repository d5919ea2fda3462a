// Which values of --vary a fault needs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/findings/accusation.hpp"

namespace pairqual::diagnosis {

// Empty if the bad attempts follow no value, or if chance could have arranged them so.
struct VariedValues {
  std::string bad;             // "mtu=4096", "mtu=4096 and size=2048 to 65536"
  std::string good;            // the others that were tried in their place: "mtu=1024"
  bool apart_in_time = false;  // those all ran before the bad attempts, or all after them
  bool never_passed = false;   // no bad variant has passed on its link, so the fault has no times
  std::string way;             // ", into node2/mlx5_1", or empty

  explicit operator bool() const { return !bad.empty(); }
};

VariedValues values_of_fault(const Accusation& accused);
// For failures that belong to one end.
VariedValues values_of_fault(const AttemptTable& table, std::span<const Row* const> failures);

// Names the values in the finding's summary. A fault of all pairs becomes a `setting`.
void name_values(const VariedValues& values, Finding& finding);

}  // namespace pairqual::diagnosis
