// --keep: the removal of old rounds, of which only counts stay.
#pragma once

#include <set>

#include "harness/watch/round_folders.hpp"
#include "matrix/records/round_counts.hpp"

namespace pairqual {

// How far the removal has come.
struct Ageing {
  RoundNumber through = 0;           // the rounds up to here are older than --keep
  std::vector<RoundNumber> overdue;  // those of them that were still needed

  bool operator==(const Ageing&) const = default;
  void fields(auto& field) { BY_NAME(field, through, overdue); }
};

// A round that a wrong clock has dated far ahead is old too, or it would keep all later ones.
bool is_older_than(Seconds keep, const RunRecord& round, Timestamp now);

// Both throw InputError if the file of counts cannot be read, and EnvironmentError.
// Also removes the rounds that the file counts and that a kill has left.
RemovedRounds take_up_counts(const RoundFolders& folders);
// Leaves alone what is needed, what it cannot read, and what no watcher has written.
void remove_old_rounds(const RoundFolders& folders, Ageing& ageing, RoundNumber newest,
                       const std::set<RoundNumber>& needed, Seconds keep, Timestamp now);

}  // namespace pairqual
