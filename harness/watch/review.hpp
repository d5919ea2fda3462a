// The review of a watcher's rounds: their verdict, the served files, and the removal of old ones.
// It runs in a new process after each round, so that it cannot hold up rank 0 or make it grow. It
// reads only the rounds that still matter, so its cost does not depend on --keep.
#pragma once

#include "harness/watch/finding_changes.hpp"
#include "harness/watch/readiness.hpp"
#include "harness/watch/round_folders.hpp"
#include "harness/watch/watch_options.hpp"

namespace pairqual {

struct ReviewRequest {
  ReviewOptions options;
  std::string watcher;                // as RoundFolders takes it
  std::optional<RoundNumber> newest;  // absent at the watcher's start
  std::uint64_t told = 0;             // the number of the last change that has been told
  bool serves = false;

  void fields(auto& field) { BY_NAME(field, options, watcher, newest, told, serves); }
};

// A pair that keeps the verdict from being a pass.
struct PairToClear {
  Interned initiator;
  Interned target;
  bool directed = true;
  bool failing = false;  // or it gave no result. Otherwise it is suspect

  void fields(auto& field) { BY_NAME(field, initiator, target, directed, failing); }
};

struct Review {
  std::string error;  // if there is one, nothing else is set
  RoundNumber newest = 0;
  VerdictProblems problems;
  std::vector<PairToClear> to_clear;
  std::vector<NamedPair> tracked;            // as known issues
  std::map<std::string, std::string> guids;  // as KnownDevices has them
  std::vector<FindingChange> changes;        // those not yet told
  std::vector<std::string> warnings;
  bool has_files = false;
  std::optional<PairAges> ages;  // only at the watcher's start

  void fields(auto& field) {
    BY_NAME(field, error, newest, problems, to_clear, tracked, guids, changes, warnings, has_files,
            ages);
  }
};

// Throws nothing. A kill at any moment loses no count and no change.
Review review_rounds(const ReviewRequest& request, Timestamp now = now_utc());

}  // namespace pairqual
