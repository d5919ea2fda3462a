// Which attempts of a cell give the bandwidth and the latency that a report shows.
#pragma once

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// Retests run alone and are faster for it, so they would make the slow pairs look best.
inline bool has_planned_figure(const Attempt& attempt) {
  return attempt.purpose == Purpose::planned && (attempt.gbps || attempt.latency);
}

// Figures are comparable only if these are equal.
struct MeasuredAs {
  MeasuredAs(const AttemptTable& table, const Row& row);

  Interned workload;
  std::uint64_t bytes = 0;  // of an imported result, whose digest is that of its name alone

  bool operator==(const MeasuredAs&) const = default;
};

// Those of the last job that measured any, in the workload that it measured last.
class LatestFigures {
 public:
  LatestFigures(const AttemptTable& table, const Cell& cell);

  [[nodiscard]] bool include(const Row& row) const;
  // Null if the cell has no figure.
  [[nodiscard]] const Row* last() const { return last_; }

 private:
  const AttemptTable& table_;
  const Row* last_ = nullptr;
};

}  // namespace pairqual::diagnosis
