// Where `exec --name` cannot say which of the earlier commands it repeats.
#pragma once

#include <span>

#include "matrix/records/run_record.hpp"

namespace pairqual {

// Many scripts have the case name `sh`, and one of them with --name sh must not clear them all.
// Among the commands of a name that had no --name and failed or left a gap, this sets
// Workload::name_is_ambiguous for those very commands, and for all others too if they are unlike.
void mark_ambiguous_names(std::span<StoredRun> runs);

}  // namespace pairqual
