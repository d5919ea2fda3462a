// `pairqual watch` on rank 0: rounds, each followed by a review, until a signal comes.
#pragma once

#include "harness/conductor/session.hpp"
#include "harness/protocol/rank_messages.hpp"
#include "harness/watch/watch_options.hpp"

namespace pairqual {

// Gives 0 after a clean stop, whatever the rounds found, and 3 if a host was lost. Throws
// InputError or EnvironmentError only before it has tested anything.
ExitCode watch(Cluster& cluster, RunOptions run, WatchOptions options);

}  // namespace pairqual
