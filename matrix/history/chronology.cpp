#include "matrix/history/chronology.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pairqual::diagnosis {

Chronology::Chronology(const AttemptTable& table, Timestamp now) : table_{table}, now_{now} {
  for (const StoredRun& run : table.runs()) imported_.push_back(run.record.is_imported());
}

Timestamp Chronology::when(const Row& row) const {
  if (row.attempt->time) return *row.attempt->time;
  const RunRecord& record = table_.runs()[row.run].record;
  return (is_import(row) ? record.ended : record.started).value_or(Timestamp::max());
}

bool Chronology::same_job(const Row& one, const Row& other) const {
  return one.run == other.run &&
         (!is_import(one) || one.attempt->repetition == other.attempt->repetition);
}

bool Chronology::follows(const Row& later, const Row& earlier) const {
  const bool dated =
      later.attempt->time || (!is_import(later) && table_.runs()[later.run].record.started);
  return dated && when(later) > when(earlier) && !same_job(later, earlier) && !is_future(later);
}

bool Chronology::is_future(const Row& row) const {
  if (row.attempt->time) return lies_ahead(row.attempt->time, now_);
  return !is_import(row) && is_future(table_.runs()[row.run].record);
}

std::vector<const Row*> Chronology::results_of(std::span<const Cell> cells) const {
  // Attempts lie far apart in memory, so each is looked at once.
  std::vector<std::pair<Timestamp, const Row*>> timed;
  for (const Cell& cell : cells) {
    for (const Row& row : cell.rows) {
      if (row.attempt->has_result()) timed.emplace_back(when(row), &row);
    }
  }
  std::ranges::sort(timed, {}, [](const auto& entry) {
    return std::tuple{entry.first, entry.second->run, entry.second->attempt};
  });
  std::vector<const Row*> results;
  results.reserve(timed.size());
  for (const auto& entry : timed) results.push_back(entry.second);
  return results;
}

std::string to_the_minute(Timestamp time) {
  return readable_time(time).substr(0, 16) + " UTC";
}

std::string time_phrase(std::string_view word, std::optional<Timestamp> time) {
  return time ? fmt::format(" {} {}", word, to_the_minute(*time)) : "";
}

}  // namespace pairqual::diagnosis
