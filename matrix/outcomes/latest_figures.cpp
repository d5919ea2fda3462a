#include "matrix/outcomes/latest_figures.hpp"

#include <tuple>

namespace pairqual::diagnosis {

MeasuredAs::MeasuredAs(const AttemptTable& table, const Row& row)
    : workload{row.attempt->workload},
      bytes{table.runs()[row.run].record.is_imported() ? row.attempt->bytes : 0} {}

LatestFigures::LatestFigures(const AttemptTable& table, const Cell& cell) : table_{table} {
  // A run that is dated in the future would otherwise stay the latest.
  const auto recency = [&](const Row& row) {
    const StoredRun& run = table.runs()[row.run];
    return std::tuple{!run.dated_ahead, row.attempt->time  ? row.attempt->time
                                        : run.record.ended ? run.record.ended
                                                           : run.record.started};
  };
  for (const Row& row : cell.rows) {
    if (has_planned_figure(*row.attempt) && (last_ == nullptr || recency(row) >= recency(*last_)))
      last_ = &row;
  }
}

bool LatestFigures::include(const Row& row) const {
  if (&row == last_) return true;
  if (last_ == nullptr || row.run != last_->run || !has_planned_figure(*row.attempt) ||
      MeasuredAs{table_, row} != MeasuredAs{table_, *last_}) {
    return false;
  }
  if (!table_.runs()[row.run].record.is_imported()) return true;
  // An import holds many jobs. With no times, only a boot or a version sets them apart.
  const Attempt& own = *row.attempt;
  const Attempt& last = *last_->attempt;
  return own.inventory == last.inventory &&
         (own.repetition == last.repetition || own.time == last.time);
}

}  // namespace pairqual::diagnosis
