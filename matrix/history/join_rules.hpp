// Which runs of a history may be joined. matrix/history/run_joiner.hpp says what that means.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "matrix/history/review.hpp"

namespace pairqual {

struct JoinRules {
  HistoryFilter filter;
  Timestamp now;
  std::size_t latest_attempts = 1;  // so many of each link stay whole, where joined runs end
  std::vector<Timestamp> breaks;    // ascending; no joined runs lie on both sides of one
  std::set<std::string> whole;      // the ids of runs that are not to be joined

  // Nothing if the options choose among pairs or cases: speeds are then judged among fewer.
  static std::optional<JoinRules> of(const HistoryOptions& options,
                                     std::size_t latest_attempts = 1);
  [[nodiscard]] bool has_break(Timestamp first, Timestamp last) const;
};

}  // namespace pairqual
