// The order of attempts across runs, and the words in which a history names times and lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

class Chronology {
 public:
  explicit Chronology(const AttemptTable& table);

  // Its time. For an imported attempt with none, the latest that it can have had.
  [[nodiscard]] Timestamp when(const Row& row) const;
  // An imported run holds many jobs. Any other run is one.
  [[nodiscard]] bool same_job(const Row& one, const Row& other) const;
  // Whether `later` is known to come from a later job. Only then does it outdate `earlier`.
  [[nodiscard]] bool follows(const Row& later, const Row& earlier) const;
  // The passes and failures, oldest first.
  [[nodiscard]] std::vector<const Row*> results_of(std::span<const Cell> cells) const;
  [[nodiscard]] bool is_import(const Row& row) const { return imported_[row.run]; }

 private:
  const AttemptTable& table_;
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
