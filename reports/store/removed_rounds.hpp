// The files in which watchers keep the counts of the rounds that they have removed.
#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "matrix/history/selection.hpp"
#include "matrix/records/round_counts.hpp"

namespace pairqual {

// The names of a watcher's rounds and of its file start with this.
inline constexpr std::string_view watch_prefix = "watch-";

// Throws InputError.
RemovedRounds read_removed_rounds(const std::filesystem::path& file);

class RemovedCounts {
 public:
  // Reads those of a folder's `names` that are such files. Gives the names of the rounds that they
  // count, which must not be read again.
  std::set<std::string> read_among(const std::filesystem::path& folder,
                                   std::span<const std::string> names);

  // The counts that belong to the selection, each once. Its notes tell of them, of those that the
  // filter rules out, and of damaged files.
  [[nodiscard]] std::vector<RoundCounts> choose(const HistoryFilter& filter,
                                                HistorySelection& selection) const;

 private:
  void add(RoundCounts counts);

  std::vector<RoundCounts> counts_;
  std::vector<std::string> problems_;
};

}  // namespace pairqual
