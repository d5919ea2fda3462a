// The leaf switches and rails that --topology gave the devices of a table.
#pragma once

#include <vector>

#include "matrix/outcomes/outcome_matrix.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual::diagnosis {

// Each is empty if the inventory does not give it.
std::string subnet_of(const AttemptTable& table, DeviceIndex device);
std::string switch_of(const AttemptTable& table, DeviceIndex device);
// Never empty.
std::string rail_of(const AttemptTable& table, DeviceIndex device);
// One of those.
using Label = std::string (*)(const AttemptTable&, DeviceIndex);

// One for each switch that has several devices, over all the links that touch them.
std::vector<Scope> switch_scopes(const AttemptTable& table);

// Every device, in the order of its cabling. Empty if there is no topology.
std::vector<Placement> topology_of(const AttemptTable& table);

}  // namespace pairqual::diagnosis
