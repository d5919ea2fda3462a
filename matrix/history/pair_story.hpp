// One pair's history, split into epochs and told in sentences.
#pragma once

#include "matrix/history/chronology.hpp"
#include "matrix/history/conditions.hpp"

namespace pairqual::diagnosis {

// Sets the epochs and the relapses, and adds to the story what changed when the pair began or
// stopped failing. `results` are the link's, oldest first.
void tell_turning_points(PairHistory& pair, std::span<const Row* const> results,
                         const Chronology& order, const AttemptConditions& conditions,
                         std::uint64_t passes_to_clear);

}  // namespace pairqual::diagnosis
