// --backend libfabric: reliable endpoints with RMA, on any provider.
#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

extern const Backend libfabric_backend;

std::unique_ptr<Transport> make_libfabric_transport(const PortSpec& spec);

}  // namespace pairqual
