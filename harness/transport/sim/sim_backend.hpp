#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

extern const Backend sim_backend;

}  // namespace pairqual
