// Bandwidths and latencies on both sides, and what moved.
#pragma once

#include <map>
#include <tuple>

#include "matrix/diff/shifts.hpp"

namespace pairqual::diffing {

class SpeedComparison {
 public:
  // One workload of one case on one pair, on both sides. `names` gives the case and the workload.
  void add(const Cell& before, const Cell& after, const CaseChange& names);
  // Fills the diff's `speeds`, `slower` and `faster`, and adds their groups.
  void report(RunDiff& diff, Groups& groups);

 private:
  struct NamedFamily {
    std::string case_name;
    Family family;
  };

  void borrow_noise_in_sweeps(double tolerance, std::vector<std::string>& doubts);

  std::map<std::tuple<diagnosis::CaseIndex, std::string, DiffMeasure>, NamedFamily> families_;
};

}  // namespace pairqual::diffing
