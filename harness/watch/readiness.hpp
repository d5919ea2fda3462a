// Whether all hosts, and each one, have a pass on fresh results.
#pragma once

#include <set>

#include "harness/server/board.hpp"
#include "harness/watch/pair_ages.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

// Why the verdict is no pass, in one line each. Empty where it is one.
struct VerdictProblems {
  std::string all;
  std::string every_host;  // what cannot be laid to some hosts
  std::map<std::string, std::string> by_host;

  void fields(auto& field) { BY_NAME(field, all, every_host, by_host); }
};

// A host has no problem if its pairs only suffer from a cause that a finding puts elsewhere.
// `newest` is the record of the last round.
VerdictProblems problems_of(const Summary& summary, const RunRecord& newest);

// What a watcher tests now.
struct WatchScope {
  std::set<std::string> hosts;
  std::vector<Interned> devices;
  std::vector<Pair> pairs;       // of the plan, between those that can be used
  PairSet allowed;               // likewise, those that a control may take
  std::set<std::string> in_use;  // the devices that other runs held in the last round
};

// All hosts need a fresh result of every pair. One host needs that of the pairs within it, and some
// fresh result of each of its devices.
Board board_of(const VerdictProblems& problems, const WatchScope& watched, const PairAges& ages,
               Seconds stale_after, Timestamp now);

}  // namespace pairqual
