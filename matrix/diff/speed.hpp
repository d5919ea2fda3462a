// Whether a bandwidth or a latency has moved by more than chance would move it.
#pragma once

#include <map>
#include <vector>

#include "matrix/diff/diff.hpp"
#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

enum class SpeedFigure : std::uint8_t { bandwidth, latency };

class SpeedComparison {
 public:
  explicit SpeedComparison(SpeedFigure figure) : figure_{figure} {}

  // One case on one pair, in both runs. `change` names them.
  void add(const Cell& before, const Cell& after, const CaseChange& change);
  // Adds what has moved to the diff's `slower` or `faster`.
  void report(RunDiff& diff);

 private:
  struct Measured {
    CaseChange change;
    CaseIndex workload = 0;
    double was = 0;  // medians
    double is = 0;
    std::optional<double> spread;  // of its repeats, if either run has any
  };
  // One value for each pair that measured a case.
  struct AcrossPairs {
    std::vector<double> before;
    std::vector<double> ratios;
  };

  [[nodiscard]] std::vector<double> samples_of(const Cell& cell) const;
  [[nodiscard]] std::optional<double> noise_across_pairs(const Measured& one) const;

  SpeedFigure figure_;
  std::vector<Measured> measured_;
  std::map<CaseIndex, AcrossPairs> cases_;
};

}  // namespace pairqual::diagnosis
