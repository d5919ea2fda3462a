// The hosts that had too few processors for a load round. Each sender polls without a pause, and
// its queues run dry while it waits for a processor. A target mostly sleeps.
#pragma once

#include <map>

#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {

struct BusyHost {
  std::uint32_t cpus = 0;
  std::uint32_t senders = 0;
};
using BusyHosts = std::map<HostIndex, BusyHost>;

// Only the rounds that have such a host.
std::map<RoundIndex, BusyHosts> busy_hosts(const AttemptTable& table,
                                           std::span<const Trial> trials);

}  // namespace pairqual::diagnosis
