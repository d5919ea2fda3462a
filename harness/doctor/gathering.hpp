// Asks every host of the job for its facts. Workers open the chosen devices; nothing is sent.
#pragma once

#include "harness/doctor/examination.hpp"
#include "harness/setup/fleet_options.hpp"

namespace pairqual::doctor {

// Throws InputError for a bad device list, and EnvironmentError if a rank is lost.
std::vector<HostFacts> gather_facts(Cluster& cluster, const FleetOptions& options);

}  // namespace pairqual::doctor
