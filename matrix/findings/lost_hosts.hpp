// Hosts whose ranks stopped answering in mid-run.
#pragma once

#include "matrix/records/finding.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual::diagnosis {

// One `host` finding for each. It blames no device, so its severity is `error`.
void add_lost_hosts(const StoredRun& run, std::vector<Finding>& findings);

}  // namespace pairqual::diagnosis
