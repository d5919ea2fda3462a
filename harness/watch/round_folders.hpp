// What one watcher has in a history folder, which it may share with other watchers and runs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reports/store/run_directory.hpp"

namespace pairqual {

// Rounds are numbered from 1, so that their order does not depend on a clock.
using RoundNumber = std::uint64_t;

// A failed write throws EnvironmentError.
class RoundFolders {
 public:
  // `watcher` starts the name of all that it writes: watch-node1.
  RoundFolders(std::filesystem::path history, std::string watcher)
      : history_{std::move(history)}, watcher_{std::move(watcher)} {}

  [[nodiscard]] std::filesystem::path path_of(RoundNumber round) const;
  // Nothing unless it is the name of one of its rounds.
  [[nodiscard]] std::optional<RoundNumber> number_of(const std::string& name) const;
  // Hidden, so that no report takes it for a run.
  [[nodiscard]] std::filesystem::path own_folder() const { return history_ / ("." + watcher_); }
  [[nodiscard]] std::filesystem::path counts_file() const;

  // Only one process at a time can have it.
  [[nodiscard]] FileDescriptor lock() const;
  // In ascending order. It reads the whole history folder.
  [[nodiscard]] std::vector<RoundNumber> list() const;
  [[nodiscard]] bool has(RoundNumber round) const;

  // It appears with its record, so that no reader and no kill finds half a run.
  [[nodiscard]] RunWriter create(RoundNumber round, const RunRecord& record) const;
  // After a kill: withdraws the evidence of a fault that was not yet certain.
  static void repair(const StoredRun& killed);
  // Whether somebody has put a file into the round since it ended.
  [[nodiscard]] bool was_added_to(RoundNumber round) const;
  // A folder of the history, by its name. It disappears in one step.
  void remove(const std::string& name) const;

 private:
  std::filesystem::path history_;
  std::string watcher_;
};

}  // namespace pairqual
