// Finding and reading many run directories, while other jobs may be writing to them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "matrix/history/join_rules.hpp"
#include "matrix/records/summary.hpp"
#include "reports/store/removed_rounds.hpp"

namespace pairqual {

struct FoundRuns {
  std::vector<StoredRun> runs;
  std::vector<UnreadableRun> unreadable;  // those of which nothing can be read
  RemovedCounts removed;
};

// Each path is a run directory, or a folder with some at any depth. Throws InputError for a path
// that is neither. An empty folder holds no runs, and is no error. Nor is a run that is removed
// meanwhile. The runs that `filter` leaves out for their age may come without their attempts.
// With `rules`, which must be those of the same filter, some runs may stand for others like them.
FoundRuns read_runs(std::span<const std::string> paths, const HistoryFilter& filter = {},
                    const std::optional<JoinRules>& rules = {});

// The same runs, one at a time and in any order, so that the memory does not grow with them. The
// calls of `visit` come from several threads, but never overlap. Gives those that cannot be read.
std::vector<UnreadableRun> for_each_run(std::span<const std::string> paths,
                                        const std::function<void(const StoredRun&)>& visit);

// As read_runs(), with the passes folded. Nothing unless the paths are one run that can be read.
std::optional<FoundRuns> read_lone_run(std::span<const std::string> paths);

}  // namespace pairqual
