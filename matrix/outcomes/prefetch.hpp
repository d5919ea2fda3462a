// A journal is in the order of time, so a walk by pair meets its attempts all over memory.
#pragma once

#include <cstddef>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// How many steps ahead a loop should ask for an attempt.
inline constexpr std::size_t prefetch_distance = 12;

// Starts to bring the row's attempt into the cache.
inline void prefetch(const Row& row) {
  __builtin_prefetch(&row.attempt->outcome);
  __builtin_prefetch(&row.attempt->gbps);
  __builtin_prefetch(&row.attempt->queues);
}

}  // namespace pairqual::diagnosis
