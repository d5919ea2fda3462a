// What to run after the planned load rounds, to tell congestion from a bad pair and from chance.
#pragma once

#include "matrix/records/run_record.hpp"

namespace pairqual {

struct LoneCheck {
  NamedPair pair;
  std::string case_name;
};

struct LoadFollowUps {
  std::vector<LoneCheck> alone;       // one at a time
  std::vector<std::uint32_t> rounds;  // to run once more, as indexes into Plan::load
};

// Ask again once these have run, until nothing is left. In all, a run is asked for at most two more
// trials of each round, and to run alone 32 failed pairs, 32 slow ones and a few baselines.
LoadFollowUps load_follow_ups(const StoredRun& run);

}  // namespace pairqual
