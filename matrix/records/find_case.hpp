// Finds a case among a pair's, of which an import can have 100,000.
#pragma once

#include <algorithm>

#include "base/name_positions.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

// Null if the pair has no attempt of it. `cases` are the summary's, whose order each pair's cases
// keep. `Health` is PairHealth, with or without const.
template <class Health>
auto* find_case(Health& pair, Interned case_name, const NamePositions& cases) {
  const auto found =
      std::ranges::lower_bound(pair.cases, cases.find(case_name), {},
                               [&](const CaseHealth& one) { return cases.find(one.case_name); });
  return found == pair.cases.end() || found->case_name != case_name ? nullptr : &*found;
}

}  // namespace pairqual
