// The runs of one side of a comparison.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/diff/diff.hpp"

namespace pairqual {

struct RunSet {
  std::string name;
  std::vector<StoredRun> runs;  // oldest first, and at least one
  std::vector<UnreadableRun> unreadable;
  std::vector<std::string> notes;  // what else was left out

  [[nodiscard]] DiffSide side() const { return {name, runs, unreadable, notes}; }
};

// Each path is a run or a folder of runs. A copy counts once, and synthetic runs only where there
// are no others. Throws InputError if no run can be read.
RunSet read_run_set(std::span<const std::string> paths);

// Runs that cannot be read, or whose journal is gone, no longer stand in the way of a pass.
void allow_unreadable(RunSet& set);

// A run must not vouch for itself. If one set lies within the other, the larger gives those runs
// up. Throws InputError for any other overlap, unless each set is one run.
void keep_sets_apart(RunSet& before, RunSet& after);

// For --baseline: the latest run that `command` made, and the earlier ones with the same plan.
RunSet read_baseline(const std::string& path, std::string_view command);

}  // namespace pairqual
