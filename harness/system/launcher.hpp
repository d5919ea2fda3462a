// What a rank's children inherit from an MPI launcher, and should not.
#pragma once

namespace pairqual {

// mpirun binds a rank to one core, which all its children would otherwise share.
void leave_the_ranks_core();

// Drops the variables that place this process in an MPI job, so that a program it starts can be,
// or launch, a job of its own. Outside a launcher it drops nothing.
void forget_the_launcher();

}  // namespace pairqual
