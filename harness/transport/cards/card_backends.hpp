// Copies between the cards of one host, with no NIC.
#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

extern const Backend cuda_backend;
extern const Backend ascend_backend;

}  // namespace pairqual
