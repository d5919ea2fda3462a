// Which passing pairs are degraded, and which retests would settle the doubtful ones.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "matrix/outcomes/health.hpp"
#include "matrix/outcomes/outcome_matrix.hpp"

namespace pairqual::diagnosis {

// One attempt, to be run with nothing else running.
struct LoneRun {
  Pair pair;
  CaseIndex workload = 0;
  Purpose purpose = Purpose::retest;  // a baseline is a control
};

struct Degradation {
  DegradedReasons reasons;
  std::vector<Entry> entries;     // degraded or clearly fine; none unless something is degraded
  std::vector<const Row*> flaps;  // the attempts during which a link went down
  std::vector<LoneRun> lone_runs;
  std::uint64_t unconfirmed = 0;  // slow results that retests have neither confirmed nor cleared
};

// Each run is judged by itself, since settings and load differ between runs.
Degradation find_degradation(const AttemptTable& table);

}  // namespace pairqual::diagnosis
