// Takes an RC queue pair from RESET to RTS with addresses that the two ends have exchanged.
#pragma once

#include <infiniband/verbs.h>

#include "harness/transport/transport.hpp"

namespace pairqual {

// A receiver that is late with its receives is never a fault; the stall timeout bounds the wait.
inline constexpr std::uint8_t endless_rnr_retries = 7;

unsigned remote_access(const Limits& limits);

Result<> connect_directly(ibv_qp* qp, std::uint8_t port, const Connection& connection);

// Sorts a failure to reach the peer: the path's fault, or this host's addressing or settings.
Error unreachable(std::string_view call, int error_number, const Connection& connection);

}  // namespace pairqual
