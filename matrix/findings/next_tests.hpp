// The further attempts that would decide what a run has left open.
#pragma once

#include <string>
#include <vector>

#include "matrix/records/run_record.hpp"

namespace pairqual {

inline constexpr int max_follow_up_waves = 16;

struct FollowUp {
  Pair pair;  // indexes of run.record.plan.devices
  std::string case_name;
  Purpose purpose;
  bool alone = false;           // nothing else may run meanwhile
  bool in_host_memory = false;  // in place of the GPU's memory that the case names
};

// Controls that decide between a failure's possible causes, and retests that confirm slowness, all
// within `allowed`. Run them, append the attempts (with this purpose, and `alone` where asked) and
// call again until nothing is returned, but `max_follow_up_waves` times at most. A follow-up that
// is listed twice is to be run twice, and those of one pair in their order.
std::vector<FollowUp> next_tests(const StoredRun& run, const PairSet& allowed);

}  // namespace pairqual
