// One pair's passes and failures in order, cut wherever an end rebooted or changed a version.
// Unlike a history's epochs it keeps the order within a boot, and exists for any pair of any run.
#pragma once

#include <string>
#include <vector>

#include "reports/render/pair_attempts.hpp"

namespace pairqual {

// Attempts in a row with one outcome.
struct Stretch {
  Outcome outcome = Outcome::pass;
  std::uint64_t count = 0;

  void fields(auto& field) {
    field("outcome", outcome);
    field("count", count);
  }
};

struct Period {
  std::vector<std::string> began_with;  // "reboot of node1", "hcomm 9.2 -> 9.3"
  std::string span;
  // Past a bound the earliest are merged: the first two then hold all their failures and passes.
  std::vector<Stretch> stretches;
  bool merged = false;

  void fields(auto& field) {
    field("began_with", began_with);
    field("span", span);
    field("stretches", stretches);
    field("merged", merged);
  }
};

struct PairTimeline {
  std::vector<Period> periods;  // the latest, oldest first
  std::uint64_t periods_left_out = 0;

  void fields(auto& field) {
    field("periods", periods);
    field("periods_left_out", periods_left_out);
  }
};

// `attempts` are one pair's, oldest first.
PairTimeline timeline_of(const std::vector<RunAttempt>& attempts);

}  // namespace pairqual
