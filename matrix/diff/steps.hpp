// The steps of compare_runs() that go beyond outcomes.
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

// Two runs on one host each, under different names: a container's, or another node's.
struct HostAlias {
  std::string before;
  std::string after;

  // A device of the earlier run, as the later one would name it.
  [[nodiscard]] std::string translate(const std::string& device) const {
    return before != after && device.starts_with(before + "/")
               ? after + device.substr(before.size())
               : device;
  }
};

void compare_setups(const RunRecord& before, const RunRecord& after, const HostAlias& alias,
                    RunDiff& diff);

}  // namespace pairqual::diagnosis
