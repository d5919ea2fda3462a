// Keeps MPI's own traffic off the devices under test: a broken device must not take the harness's
// control messages with it, and MPI must not add to a device's counters.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/supervisor/mpi_interfaces.hpp"

namespace pairqual {

// Open MPI's btl_tcp_if_include and btl_tcp_if_exclude.
struct TcpLists {
  std::string include;
  std::string exclude;
  bool exclude_is_default = false;  // no file or variable sets it, not even to the default value
};

// The lists that MPI_Init would use with the present environment. Nothing if it cannot tell.
using AskOpenMpi = std::function<std::optional<TcpLists>()>;

// Call before MPI_Init. Sets Open MPI's parameters to shared memory and to TCP on the management
// interface, within what the user and the site allow. Gives the RDMA devices that MPI may still
// use. `library` is all that MPI_Get_library_version says.
std::vector<std::string> keep_mpi_off_rdma_devices(std::string_view library, const AskOpenMpi& ask);

// Whether Open MPI's TCP uses the interface. It includes by whole name, and excludes by prefix.
bool tcp_may_use(const TcpLists& lists, const MpiInterface& interface,
                 std::span<const MpiInterface> all);

// What the shared `devices` risk, and the remedy for that MPI.
std::string shared_with_mpi_warning(std::string_view library, std::span<const std::string> devices);

}  // namespace pairqual
