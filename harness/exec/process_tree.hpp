// All that a process has started. A process group is not enough: mpirun's ranks and daemons leave
// it.
#pragma once

#include <cstdint>

#include "base/units.hpp"

namespace pairqual {

// Makes orphans below this process its own children, so that none can slip away.
// Throws EnvironmentError.
void adopt_orphans();

// Sends SIGTERM to every descendant, and SIGKILL to what is left after `grace`. Reaps them all.
// Gives the number that outlive even that.
std::uint64_t end_descendants(Seconds grace);

}  // namespace pairqual
