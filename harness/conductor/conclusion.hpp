// The end of a run: its state, its reports and its exit code.
#pragma once

#include "harness/protocol/rank_messages.hpp"
#include "harness/runners/journal.hpp"

namespace pairqual {

// `incomplete` says why the plan did not run its course. Never throws, and gives 1 if anything
// failed, whatever goes wrong on the way. The results are printed even if none could be stored.
ExitCode conclude(Cluster& cluster, Journal& journal, const std::optional<std::string>& incomplete);

}  // namespace pairqual
