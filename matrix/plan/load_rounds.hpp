// Chooses the pairs that send at once: a few rounds, however many devices there are.
#pragma once

#include <span>
#include <vector>

#include "matrix/records/pair_set.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {

inline constexpr std::uint32_t max_senders_to_one = 7;

// Each round has at least two pairs, all of them from `pairs` and none of them a loopback. No pair
// is in two rounds. The same devices and pairs give the same rounds, so that runs can be compared.
using Rounds = std::vector<std::vector<Pair>>;

// At most 8 rounds, in which no device is in two pairs. A switch's devices send or receive
// together, since only that fills its uplinks. Two of the rounds stay within switches, as a
// control.
Rounds disjoint_rounds(std::span<const Placement> devices, const PairSet& pairs);

// At most 12 rounds, in which each target has two or more senders, and no device has two roles or
// two targets. A device is the target in one round.
Rounds many_to_one_rounds(std::span<const Placement> devices, const PairSet& pairs);

}  // namespace pairqual
