// Why a run does not use a device, or stops using it.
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
  std::string command;  // or flags to add, which deal with the problem
};

}  // namespace pairqual
