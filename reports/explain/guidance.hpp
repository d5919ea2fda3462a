// What each kind of fault means, in plain words. These texts say what was observed and where to
// look next. None of them declares a cause.
#pragma once

#include <cstdint>
#include <string_view>

#include "matrix/records/evidence.hpp"

namespace pairqual {

struct Guidance {
  std::string_view meaning;
  std::string_view rules_out;
  std::string_view next_step;
  std::string_view command;  // for the next step; empty if there is none
};

Guidance guidance_for(FaultKind kind);
Guidance guidance_for(MismatchKind kind);
// `status` is an enum ibv_wc_status. One that is not known gets a general text.
Guidance guidance_for_completion(std::uint32_t status);

// "waiting for completions".
std::string_view activity_of(Phase phase);

}  // namespace pairqual
