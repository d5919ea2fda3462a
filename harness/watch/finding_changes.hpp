// Which findings have appeared or cleared since the last review.
#pragma once

#include <vector>

#include "matrix/records/finding.hpp"

namespace pairqual {

enum class Change : std::uint8_t { appeared, cleared };
constexpr auto names_of(Change) {
  return names("appeared", "cleared");
}

struct FindingChange {
  std::uint64_t number = 0;  // counts all the changes of one watcher, from 1
  Change change = Change::appeared;
  Finding finding;

  void fields(auto& field) { BY_NAME(field, number, change, finding); }
};

// A finding is the same while its kind, its severity and its devices are.
struct FindingLog {
  std::vector<Finding> open;  // they have appeared, and not cleared
  std::vector<FindingChange> untold;
  std::uint64_t changes = 0;

  // A finding clears only when no other that is as bad names one of its devices: it may be what is
  // left. Unless they come from `whole` rounds, one that is merely not among them does not clear.
  void update(const std::vector<Finding>& findings, bool whole = true);

  void fields(auto& field) { BY_NAME(field, open, untold, changes); }
};

}  // namespace pairqual
