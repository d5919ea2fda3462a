// Which values of --vary a fault needs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/findings/accusation.hpp"

namespace pairqual::diagnosis {

// Empty if the bad attempts follow no value, or if chance could have arranged them so.
struct VariedValues {
  std::string bad;                // "mtu=4096", "mtu=4096 and size=2048 to 65536"
  std::string good;               // the others that were tried in their place: "mtu=1024"
  bool good_only_before = false;  // none of those ran after the first bad attempt

  explicit operator bool() const { return !bad.empty(); }
};

// `good` are the attempts to compare with. Only those on the links of `bad` count.
VariedValues values_of_fault(const AttemptTable& table, std::span<const Row* const> bad,
                             std::span<const Row* const> good);

// Names the values in the finding's summary. A fault of all pairs becomes a `setting`. `where` ends
// the clause: ", into node2/mlx5_1".
void name_values(const VariedValues& values, const std::string& where, Finding& finding);

// Both steps, for a cause.
void add_varied_values(const Accusation& accused, Finding& finding);
// Both steps, for failures that belong to one end.
void add_varied_values(const AttemptTable& table, std::span<const Row* const> failures,
                       Finding& finding);

}  // namespace pairqual::diagnosis
