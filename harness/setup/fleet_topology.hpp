// Gives a fleet's devices their rails and switches.
#pragma once

#include "harness/setup/fleet.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {

// `rows` are those of the file `path`. Returns warnings about where the two differ. Throws
// InputError if the file contradicts itself, or is about none of the fleet's devices.
std::vector<std::string> apply_topology(Fleet& fleet, std::span<const TopologyRow> rows,
                                        const std::string& path);

// The devices that `rows` name for that host and that are not among its `ports`.
std::vector<std::string> listed_but_not_among(std::span<const std::string> ports,
                                              const std::string& host,
                                              std::span<const TopologyRow> rows);

// As an earlier run recorded them, so that its file is not needed again.
void take_over_topology(Fleet& fleet, std::span<const Inventory> earlier);

}  // namespace pairqual
