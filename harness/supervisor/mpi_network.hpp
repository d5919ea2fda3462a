// Keeps MPI's own traffic off the devices under test: a broken device must not take the harness's
// control messages with it, and MPI must not add to a device's counters.
#pragma once

#include <string>
#include <vector>

#include "harness/system/interfaces.hpp"

namespace pairqual {

// Call before MPI_Init. Sets Open MPI's parameters to shared memory and TCP, leaving alone those
// that the user has set. Gives the RDMA devices whose interface that TCP may still use.
std::vector<std::string> keep_mpi_off_rdma_devices(bool single_host);

// Whether a value of btl_tcp_if_include or btl_tcp_if_exclude (names and subnets) covers it.
bool list_covers(std::string_view list, const Interface& interface);

}  // namespace pairqual
