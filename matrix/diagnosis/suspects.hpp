// The causes wider than one pair that no pass contradicts.
#pragma once

#include <vector>

#include "matrix/diagnosis/outcome_matrix.hpp"

namespace pairqual::diagnosis {

// A cause may act on some cases only, as a wrong MTU does. So each case is judged by itself: the
// scope fits it unless that same case passes on a link within the scope.
struct Suspect {
  Scope scope;
  EntryList fits;    // the failing entries of the cases that fit
  EntryList firmly;  // of those, the cases that fail as a rule on most links
};

// Narrowest first, which is the order of preference between suspects that explain the same.
std::vector<Suspect> find_suspects(const OutcomeMatrix& matrix);

// Empty if the inventory does not give it.
std::string subnet_of(const AttemptTable& table, DeviceIndex device);
// Like-named devices of different hosts are on one rail.
std::string rail_of(const AttemptTable& table, DeviceIndex device);

}  // namespace pairqual::diagnosis
