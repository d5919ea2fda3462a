// --pairs sample:K.
#pragma once

#include "matrix/plan/device_mask.hpp"

namespace pairqual {

// Each device gets `peers` of its candidates as targets, the least targeted first, so each is a
// target about as often. `targets` holds at least the targets of all candidates.
PairSet sample_of(const PairSet& candidates, const DeviceMask& targets, std::uint32_t peers,
                  std::uint64_t seed);

}  // namespace pairqual
