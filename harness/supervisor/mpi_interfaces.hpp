// Which of this host's network interfaces can carry MPI's TCP to other hosts.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/system/interfaces.hpp"

namespace pairqual {

struct MpiInterface {
  std::string name;
  std::vector<InterfaceAddress> addresses;  // IPv4 only, and at least one
  std::vector<std::string> rdma_devices;    // whose port it shares
  bool has_default_route = false;
  // It has no link, or it ends in this host: at its containers, its guests or its BMC.
  bool leads_nowhere = false;
};

// Those that have an IPv4 address. This reads the kernel's own tables, and asks nothing of a card.
std::vector<MpiInterface> mpi_interfaces();

std::vector<std::string> rdma_device_names();

// The names of those on which the other hosts are most likely to be. Empty if none leads to any.
std::vector<std::string> management_interfaces(std::span<const MpiInterface> allowed,
                                               bool is_first_rank);

}  // namespace pairqual
