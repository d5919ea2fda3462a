#include "matrix/findings/hindsight.hpp"

#include <algorithm>
#include <optional>

namespace pairqual::diagnosis {

std::string Hindsight::excuse_for(std::span<const Row* const> failures) const {
  std::optional<Standing> worst;
  bool some_stand = false;
  for (const Row* failure : failures) {
    if (const auto known = excused.find(failure); known != excused.end()) {
      worst = std::min(worst.value_or(known->second), known->second);
    } else if (superseded.contains(failure)) {
      some_stand = true;  // but for what came later, which has a finding of its own
    } else {
      return {};
    }
  }
  if (!worst) return {};
  if (some_stand) return "partly cleared or tracked";
  if (worst == Standing::known_issue) return "known issue";
  return worst == Standing::cleared ? "passing again" : "replaced";
}

}  // namespace pairqual::diagnosis
