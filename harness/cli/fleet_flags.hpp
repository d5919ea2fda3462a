// The flags that say which hosts and devices a command is about.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/conductor/run_options.hpp"

namespace pairqual {

void declare_fleet_flags(Flags& flags, RunOptions& options);

}  // namespace pairqual
