// Why a device takes no part in a run, or no further part.
#pragma once

#include <optional>
#include <string>

#include "matrix/records/attempt.hpp"

namespace pairqual {

struct DeviceProblem {
  Outcome outcome = Outcome::skip;
  std::string reason;
  std::string remedy;
  std::optional<FaultKind> fault;
  std::optional<ReasonCode> code;
};

}  // namespace pairqual
