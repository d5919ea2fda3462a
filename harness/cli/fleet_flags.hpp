// The flags that say which hosts and devices a command is about.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/setup/fleet_options.hpp"
#include "matrix/plan/pair_plan.hpp"

namespace pairqual {

void declare_fleet_flags(Flags& flags, FleetOptions& options);
void declare_device_map_flag(Flags& flags, FleetOptions& options);

// After parsing: turns the queue's card numbers into device lists.
void apply_queue(FleetOptions& options, PairRequest& pairs);

// Throws InputError for a flag that only another backend takes.
void check_backend_flags(const GivenFlags& given, const Backend& chosen);

}  // namespace pairqual
