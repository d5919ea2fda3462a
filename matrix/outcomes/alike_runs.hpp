// What is kept of the runs that another run stands for. matrix/history/run_joiner.hpp makes it.
//
// Those runs follow the one that stands for them, and a like run that is kept follows them. Nothing
// else happened in between. So the first and the last of anything are always real attempts, and
// only code that counts or adds up needs `weight` and what is here.
#pragma once

#include <vector>

#include "matrix/records/run_record.hpp"

namespace pairqual {

struct AlikeRuns {
  // The attempts that one attempt stands for. Each list is empty, or has an entry for each run.
  struct Others {
    Seconds seconds{};                            // of them all
    UsuallyEmpty<std::vector<float>> of_gbps;     // as a trend's speeds
    UsuallyEmpty<std::vector<float>> of_latency;  // likewise
  };

  std::vector<Others> by_attempt;
  std::vector<Timestamp> first_figures;  // when each run had its first; empty if they have none
};

// Null if it stands only for itself. `attempt` is one of the run's own.
inline const AlikeRuns::Others* others_like(const StoredRun& run, const Attempt& attempt) {
  return run.alike ? &run.alike->by_attempt.at(&attempt - run.attempts.data()) : nullptr;
}

// With those of the attempts that it stands for.
inline Seconds total_seconds(const StoredRun& run, const Attempt& attempt) {
  const AlikeRuns::Others* const others = others_like(run, attempt);
  return attempt.seconds + (others == nullptr ? Seconds{} : others->seconds);
}

inline std::uint64_t count_runs(const auto& runs) {
  std::uint64_t count = 0;
  for (const StoredRun& run : runs) count += run.weight;
  return count;
}

}  // namespace pairqual
