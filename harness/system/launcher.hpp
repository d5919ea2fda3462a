// What an MPI launcher tells its ranks, and what their children should not inherit from it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pairqual {

// Whether mpirun, or srun with PMI or PMIx, started this process.
bool under_a_launcher();

// How many ranks were started, if the launcher says. srun also says it when it cannot connect them.
std::optional<std::uint64_t> launched_ranks();
// False if that is unknown.
bool all_ranks_are_on_this_host();
// Known before MPI starts.
bool is_first_rank();

// The launcher, with the settings by which it reaches hosts, connects ranks and gets CPUs. Empty if
// there is none. Call it before MPI starts, which adds settings of its own.
std::vector<std::string> launcher_words();

// mpirun binds a rank to one core, which all its children would otherwise share.
void leave_the_ranks_core();

// Drops the variables that place this process in an MPI job, so that a program it starts can be,
// or launch, a job of its own. Outside a launcher it drops nothing.
void forget_the_launcher();

}  // namespace pairqual
