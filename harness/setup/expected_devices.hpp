// Whether all hosts and devices are there. What is absent fails no transfer, so it must be counted.
#pragma once

#include "harness/setup/fleet_options.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {

// Sets `fleet.missing_devices` by --expect-devices and --expect-hosts. Returns a warning for each
// other host that has fewer devices than its like. `topology` may be empty.
std::vector<std::string> check_expected_devices(Fleet& fleet, const FleetOptions& options,
                                                std::span<const TopologyRow> topology);

}  // namespace pairqual
