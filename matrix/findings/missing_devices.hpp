// Findings about the hosts and devices that a run expected and did not find.
#pragma once

#include <span>
#include <vector>

#include "matrix/records/finding.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual::diagnosis {

// "host node3: 7 of 8 expected devices; missing mlx5_5".
std::string missing_devices_text(const MissingDevices& absent);

// `runs` are oldest first. A finding stands until a later run of the same kind, `run` or `exec`,
// has found that many.
std::vector<Finding> missing_device_findings(std::span<const StoredRun> runs);

}  // namespace pairqual::diagnosis
