// How far the failures of one case on one link have been cleared.
#pragma once

#include "matrix/history/chronology.hpp"

namespace pairqual::diagnosis {

// The passes that follow one failure.
struct Clearing {
  const Row* failure = nullptr;
  std::uint64_t passes = 0;  // of the same test, which alone count
  std::uint64_t outside_limits = 0;
  std::uint64_t of_other_workloads = 0;
  const Row* other_workload = nullptr;  // the last of those
};

// That of the failure with the fewest passes. The cell must have a failure.
Clearing least_cleared(const AttemptTable& table, const Chronology& order, const Cell& cell);

// Why later passes do not count, if there are such.
std::vector<std::string> clearing_sentences(const AttemptTable& table, const Clearing& clearing);

}  // namespace pairqual::diagnosis
