// Holding an attempt's figures to --min-gbps and --max-latency-us.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/runners/runner_options.hpp"
#include "harness/setup/fleet.hpp"
#include "matrix/records/attempt.hpp"

namespace pairqual {

// The limits of each pair of a fleet. A port counts with the rate that its model usually has, so
// that a link which trained low does not lower its own limit.
class PairSpeedLimits {
 public:
  PairSpeedLimits(SpeedLimits limits, const Fleet& fleet);

  // Nothing if they do not depend on the rate.
  [[nodiscard]] std::optional<LimitsAtRate> of(Pair pair) const;
  // About the devices that a limit does not cover. Throws InputError if it covers none.
  [[nodiscard]] std::vector<std::string> warnings(const Fleet& fleet) const;

 private:
  SpeedLimits limits_;
  std::vector<std::optional<double>> rates_;  // by device; empty if they do not matter
};

// These take the rate from the attempt's `limits`.

// The fault, if its figures are outside the limits.
std::optional<Fault> below_limits(const SpeedLimits& limits, const Attempt& attempt);
// Makes it a skip, if it passed with a figure for which its ports have no limit.
void skip_if_not_judged(const SpeedLimits& limits, Attempt& attempt);

}  // namespace pairqual
