// What a pair or a case is today. A summary's statuses hold every failure there ever was, so
// reports order and colour by this.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/enum_names.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

// The status, or in a history the standing of what has failed or been slow. In the order in which
// they deserve attention: what was not tested never hides behind a pass.
enum class Present : std::uint8_t {
  fail,
  failing,
  flaky,
  suspect,
  incomplete,
  untested,
  degraded,
  known_issue,
  replaced,
  cleared,
  pass,
};
constexpr auto names_of(Present) {
  return names("fail", "failing", "flaky", "suspect", "incomplete", "untested", "degraded",
               "known-issue", "replaced", "cleared", "pass");
}
inline constexpr std::size_t present_count = names_of(Present{}).size();

Present present_of(const CaseHealth& health);
Present present_of(const PairHealth& pair);

// Whether failures count against the verdict.
constexpr bool has_failures(Present present) {
  return present <= Present::suspect;
}
// Whether something is wrong with what ran.
constexpr bool has_problem(Present present) {
  return present <= Present::known_issue && present != Present::untested;
}

// The status whose colour it takes.
Status tone_of(Present present);

}  // namespace pairqual
