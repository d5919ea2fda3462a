// All that it takes to connect one RC queue pair.
#pragma once

#include "harness/transport/transport.hpp"

namespace pairqual {

struct Connection : Pairing {
  std::uint32_t remote_qpn = 0;
  std::uint32_t local_psn = 0;
  std::uint32_t remote_psn = 0;
  std::uint16_t listening_port = 0;  // the target's, with rdma_cm
};

}  // namespace pairqual
