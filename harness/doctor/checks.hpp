// Doctor's judgement. Everything here is a function of the facts alone, and touches no machine.
#pragma once

#include <span>

#include "harness/doctor/examination.hpp"

namespace pairqual::doctor {

// What one device pins for a level's heaviest case.
struct MemoryNeeds {
  std::uint64_t quick_bytes = 0;
  std::uint64_t standard_bytes = 0;
  bool pinned = true;
};

// Each port by itself: its state, GID, PCIe link and counters.
void check_ports(const HostFacts& host, Complaints& found);
// The host by itself: its limits, ARP settings and version sources.
void check_host(const HostFacts& host, const MemoryNeeds& needs, Complaints& found);
// What should be the same on similar devices and on all hosts.
void check_likeness(std::span<const HostFacts> hosts, Complaints& found);

// All three.
Complaints check_all(std::span<const HostFacts> hosts, const MemoryNeeds& needs);

// Problems first, and one complaint for all the subjects of which the same is said.
Complaints merged(const Complaints& complaints);

}  // namespace pairqual::doctor
