// The IP route between two ports, which RoCE and iWARP packets follow.
#pragma once

#include "harness/transport/port.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// Whether it is sure that this host has no route from `near` to `far`.
bool lacks_route(const Address& near, const Address& far);

// Adds the route and the neighbour entry, for addresses that are on an interface.
void capture_route(const Address& near, const Address& far, EndEvidence& into);

}  // namespace pairqual
