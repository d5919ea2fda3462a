// The order of attempts across runs, and the words in which a history names times and lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// Whether it is later than two hosts' clocks commonly differ.
inline bool lies_ahead(std::optional<Timestamp> time, Timestamp now) {
  return time > now + std::chrono::minutes{10};
}
inline bool lies_ahead(const RunRecord& run, Timestamp now) {
  return lies_ahead(run.started, now);
}

class Chronology {
 public:
  Chronology(const AttemptTable& table, Timestamp now);

  // Its time. For an imported attempt with none, the latest that it can have had.
  [[nodiscard]] Timestamp when(const Row& row) const;
  // An imported run holds many jobs. Any other run is one.
  [[nodiscard]] bool same_job(const Row& one, const Row& other) const;
  // Whether `later` is known to come from a later job. Only then does it outdate `earlier`.
  // Of a time in the future, nothing is known.
  [[nodiscard]] bool follows(const Row& later, const Row& earlier) const;
  [[nodiscard]] bool is_future(const Row& row) const;
  [[nodiscard]] bool is_future(const RunRecord& run) const { return lies_ahead(run, now_); }
  // The passes and failures, oldest first.
  [[nodiscard]] std::vector<const Row*> results_of(std::span<const Cell> cells) const;
  [[nodiscard]] bool is_import(const Row& row) const { return imported_[row.run]; }

 private:
  const AttemptTable& table_;
  Timestamp now_;
  std::vector<bool> imported_;  // by run
};

inline bool row_failed(const Row* row) {
  return row->attempt->outcome == Outcome::fail;
}

// "2026-11-03 08:30 UTC".
std::string to_the_minute(Timestamp time);
// " on 2026-11-03 08:30 UTC", with the given word first; nothing for no time.
std::string time_phrase(std::string_view word, std::optional<Timestamp> time);

}  // namespace pairqual::diagnosis
