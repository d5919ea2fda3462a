#include "reports/text/present.hpp"

#include <algorithm>
#include <array>

namespace pairqual {
namespace {

Present as_present(Status status) {
  using enum Present;
  constexpr std::array by_status{fail, flaky, incomplete, degraded, pass, untested};
  return by_status.at(static_cast<std::size_t>(status));
}

// Of a case that has a standing. Its gaps are its pair's to tell.
Present present_standing(const CaseHealth& health) {
  using enum Present;
  constexpr std::array by_standing{failing, suspect, known_issue, cleared, replaced, pass};
  if (health.failed == 0 && !health.slow) return pass;
  return std::min(by_standing.at(static_cast<std::size_t>(health.standing)),
                  health.slow ? degraded : pass);
}

}  // namespace

Present present_of(const CaseHealth& health) {
  return health.standing == Standing::clean ? as_present(health.status) : present_standing(health);
}

Present present_of(const PairHealth& pair) {
  if (pair.status == Status::pass) return Present::pass;
  Present worst = pair.missing.empty() ? Present::pass : Present::incomplete;
  bool has_standing = false;
  for (const CaseHealth& health : pair.cases) {
    has_standing = has_standing || health.standing != Standing::clean;
    const Present own = present_of(health);
    if (own != Present::incomplete && own != Present::untested) worst = std::min(worst, own);
  }
  return has_standing ? worst : as_present(pair.status);
}

Status tone_of(Present present) {
  using enum Status;
  constexpr std::array<Status, present_count> tones{
      fail, fail, flaky, flaky, incomplete, untested, degraded, untested, untested, pass, pass};
  return tones.at(static_cast<std::size_t>(present));
}

}  // namespace pairqual
