// Tells of each change of a finding: in the log, and to the command of --on-finding.
#pragma once

#include <deque>
#include <filesystem>

#include "harness/system/captured_command.hpp"
#include "harness/watch/finding_changes.hpp"

namespace pairqual {

// One change at a time, in order. A change counts as told once its command has ended, so only a
// kill of the watcher during the command makes it run again.
class FindingHook {
 public:
  // `folder` is the watcher's own. `command` may be empty.
  FindingHook(std::string command, Seconds timeout, bool synthetic, std::filesystem::path folder);

  // It may have had some of them before.
  void add(const std::vector<FindingChange>& changes);
  // Never waits.
  void attend();
  // No further command starts. Those that wait are told after the next start.
  void stop_starting() { waiting_.clear(); }

  [[nodiscard]] bool busy() const { return running_.has_value(); }
  // The number of the last change that has been told.
  [[nodiscard]] std::uint64_t told() const { return told_; }

 private:
  void start(const FindingChange& change);
  void note_as_told();

  std::string command_;
  Seconds timeout_;
  bool synthetic_;
  std::filesystem::path folder_;
  std::uint64_t told_;
  std::uint64_t begun_ = told_;
  std::uint64_t added_ = told_;
  std::deque<FindingChange> waiting_;
  std::optional<CapturedCommand> running_;
};

}  // namespace pairqual
