// Which devices a command may touch: those that its flags choose, within the queue's grant.
#pragma once

#include "harness/setup/fleet_options.hpp"
#include "matrix/plan/pair_plan.hpp"

namespace pairqual {

// Fills `fleet.devices`. For `exec`, the labels that the flags and the grant name become the hosts'
// ports first. Throws InputError, or EnvironmentError if no host has a device.
void choose_devices(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs);

// The same for the devices of an earlier run, which must lie within the grant too.
void take_over_devices(Fleet& fleet, const FleetOptions& options, const PairRequest& pairs,
                       std::span<const std::string> earlier);

// Waits for the locks on the chosen devices, host by host. Throws EnvironmentError at `timeout`.
void lock_devices(Cluster& cluster, const Fleet& fleet, Seconds timeout,
                  const std::function<void(const std::string&)>& say);

}  // namespace pairqual
