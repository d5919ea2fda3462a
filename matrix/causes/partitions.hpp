// The hypotheses that leave devices working and keep groups of them apart.
#pragma once

#include "matrix/causes/hypotheses.hpp"

namespace pairqual::diagnosis {

// Those of `switches` that may be cut off from a fabric which otherwise works, as the scopes of
// their uplinks. Where no switch reaches another, none of them stands out.
std::vector<Hypothesis> cut_off_switches(const OutcomeMatrix& matrix,
                                         std::span<const Scope> switches);

// The devices of the switches that are `cut_off` make no group of their own.
std::vector<Hypothesis> find_partitions(const OutcomeMatrix& matrix,
                                        std::span<const Hypothesis> cut_off);

}  // namespace pairqual::diagnosis
