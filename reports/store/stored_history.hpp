// From the paths that `report` is given to their summary, with what cannot be read accounted for.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/history/review.hpp"
#include "reports/store/run_folder.hpp"

namespace pairqual {

// As read_runs(). Throws InputError if the paths hold no run directory.
FoundRuns require_runs(std::span<const std::string> paths, const HistoryFilter& filter = {},
                       const std::optional<JoinRules>& rules = {});

// For a command that takes one run or a folder of them. Throws InputError if none can be read.
FoundRuns runs_in_folder(const std::string& path);

class StoredHistory {
 public:
  // `options` must outlive it.
  StoredHistory(FoundRuns found, const HistoryOptions& options, bool allow_unreadable);

  // It does not pass while a run cannot be read, unless that is allowed.
  Summary review();

  [[nodiscard]] const HistorySelection& selection() const { return selection_; }
  [[nodiscard]] bool any_readable() const { return readable_ > 0; }

 private:
  const HistoryOptions& options_;
  HistorySelection selection_;
  std::vector<UnreadableRun> unreadable_;
  std::vector<RoundCounts> removed_;
  std::size_t readable_ = 0;
};

}  // namespace pairqual
