// Whether a bandwidth or a latency has moved by more than chance would move it.
#pragma once

#include <map>
#include <vector>

#include "matrix/attempt_table.hpp"
#include "matrix/diff.hpp"

namespace pairqual::diagnosis {

enum class SpeedFigure : std::uint8_t { bandwidth, latency };

class SpeedComparison {
 public:
  SpeedComparison(const AttemptTable& before, SpeedFigure figure);

  // Adds to the diff's `slower` or `faster`, if either is due. `change` names the pair and case.
  void compare(const Cell& before, const Cell& after, CaseChange change, RunDiff& diff) const;

 private:
  [[nodiscard]] std::vector<double> samples_of(const Cell& cell) const;
  [[nodiscard]] double spread_of_like_pairs(CaseIndex workload, double value) const;

  SpeedFigure figure_;
  std::map<CaseIndex, std::vector<double>> medians_;  // each pair's in the earlier run, sorted
};

}  // namespace pairqual::diagnosis
