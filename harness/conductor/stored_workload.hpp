// Makes --resume and --baseline run what the stored run did. Both throw InputError where they
// cannot.
#pragma once

#include "harness/conductor/session.hpp"

namespace pairqual {

// Gives this process the run's test filter and, for a resume, its working folder. The run's path is
// made absolute if the folder changes. Call it before the run's flags are read.
void restore_surroundings(StoredRun& stored, bool resume, bool only_rank);

// `options` are those that the run's flags give today.
void keep_stored_workloads(const StoredRun& stored, RunOptions& options);

}  // namespace pairqual
