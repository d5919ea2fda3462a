// The verbs backend. Only this folder includes rdma-core's headers.
#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

std::unique_ptr<Transport> make_verbs_transport(const PortSpec& spec);
PortList list_verbs_ports();

}  // namespace pairqual
