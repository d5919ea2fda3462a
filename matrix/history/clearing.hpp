// How far the failures of one case on one link have been cleared.
#pragma once

#include "matrix/history/chronology.hpp"
#include "matrix/outcomes/same_test.hpp"

namespace pairqual::diagnosis {

// The passes that follow one failure.
struct Clearing {
  const Row* failure = nullptr;
  std::uint64_t passes = 0;  // of the same test, which alone count
  std::uint64_t outside_limits = 0;
  const Row* outside = nullptr;  // the last of those
  std::uint64_t of_other_workloads = 0;
  const Row* other_workload = nullptr;  // the last of those
  std::uint64_t undirected = 0;         // they may have left out the direction that failed
};

// That of the failure with the fewest passes. The cell must have a failure.
Clearing least_cleared(const AttemptTable& table, const Chronology& order, const Cell& cell);

// For a later result that does not take the earlier one's place: "with another workload, which
// clears nothing: ...", and what would make it count.
std::string why_it_clears_nothing(const TestedAs& earlier, const TestedAs& later);

// Why later passes do not count, if there are such.
std::vector<std::string> clearing_sentences(const AttemptTable& table, const Clearing& clearing);

}  // namespace pairqual::diagnosis
