#include "matrix/outcomes/latest_figures.hpp"

#include <algorithm>
#include <tuple>

namespace pairqual::diagnosis {

std::set<std::size_t> partly_dated_runs(const Cell& cell) {
  std::set<std::size_t> runs;
  if (std::ranges::all_of(cell.rows, [](const Row& row) { return row.attempt->time.has_value(); }))
    return runs;
  for (const Row& row : cell.rows) {
    if (row.attempt->time && has_planned_figure(*row.attempt)) runs.insert(row.run);
  }
  return runs;
}

ImportedJob imported_job_of(const Attempt& attempt) {
  return {attempt.repetition,
          attempt.time ? attempt.time->time_since_epoch() / std::chrono::hours{12} : -1};
}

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
  const std::set<std::size_t> dated = partly_dated_runs(cell);
  for (const Row& row : cell.rows) {
    if (!row.attempt->time && dated.contains(row.run)) continue;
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
         (imported_job_of(own) == imported_job_of(last) || own.time == last.time);
}

}  // namespace pairqual::diagnosis
