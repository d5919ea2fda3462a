// Finding and reading many run directories, while other jobs may be writing to them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/run_record.hpp"

namespace pairqual {

struct FoundRuns {
  std::vector<StoredRun> runs;
  std::vector<std::string> passed_over;  // a line for each unreadable run, with the cause
};

// Each path is a run directory, or a folder with some at any depth. Throws InputError for a path
// that is neither, and if no run at all can be read. An empty folder holds no runs, and is no
// error.
FoundRuns read_runs(std::span<const std::string> paths);

}  // namespace pairqual
