// Chooses among the host's MPI libraries, and loads one.
#pragma once

#include <string>

#include "harness/modules/mpi_calls.hpp"

namespace pairqual {

// The one that can join the job of this process's launcher. Throws EnvironmentError.
const MpiCalls& mpi_of_the_launcher();

// Where there is no launcher. Null if the host has none.
const MpiCalls* any_mpi();

// Such as "Open MPI v4.1.4".
std::string mpi_name(const MpiCalls& mpi);

}  // namespace pairqual
