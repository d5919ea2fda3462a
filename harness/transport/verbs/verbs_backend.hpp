#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

extern const Backend verbs_backend;

}  // namespace pairqual
