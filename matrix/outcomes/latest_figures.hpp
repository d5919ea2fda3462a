// Which attempts of a cell give the bandwidth and the latency that a report shows.
#pragma once

#include <set>
#include <utility>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// Retests run alone and are faster for it, so they would make the slow pairs look best.
inline bool has_planned_figure(const Attempt& attempt) {
  return attempt.purpose == Purpose::planned && (attempt.gbps || attempt.latency);
}

// The runs that give some of the cell's figures a time, if others have none. Those others must
// not pass for the newest.
std::set<std::size_t> partly_dated_runs(const Cell& cell);

// The job of an imported attempt, and its half of a day: a table may use one name every night.
using ImportedJob = std::pair<std::uint32_t, std::int64_t>;
ImportedJob imported_job_of(const Attempt& attempt);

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
