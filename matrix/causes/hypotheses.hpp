// The causes wider than one pair that no pass contradicts.
#pragma once

#include <vector>

#include "matrix/causes/switch_scopes.hpp"

namespace pairqual::diagnosis {

// A cause may act on some cases only, as a wrong MTU does. So each case is judged by itself: the
// scope fits it unless that same case passes on a link within the scope.
struct Hypothesis {
  Scope scope;
  EntryList fits;    // the failing entries of the cases that fit
  EntryList firmly;  // of those, the cases that fail as a rule on most links
};

// Narrowest first, which is the order of preference between hypotheses that explain the same.
std::vector<Hypothesis> find_hypotheses(const OutcomeMatrix& matrix);

enum class Loopback : std::uint8_t { contradicts, says_nothing };

// Judges each case on `list`, which are the entries of the scope that count.
Hypothesis fit_cases(const OutcomeMatrix& matrix, const Scope& scope, const EntryList& list,
                     Loopback passing_loopback = Loopback::says_nothing);

}  // namespace pairqual::diagnosis
