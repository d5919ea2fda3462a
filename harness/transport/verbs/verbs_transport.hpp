// The verbs backend. Only this folder includes rdma-core's headers.
#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

extern const Backend verbs_backend;

}  // namespace pairqual
