// A network interface, for the providers whose domains those are.
#pragma once

#include "harness/transport/transport.hpp"

namespace pairqual {

struct InterfaceState {
  bool running = false;
  bool loopback = false;
  bool has_neighbours = false;  // it finds them with ARP, or its like for IPv6
  std::uint32_t mtu_bytes = 0;
};

// Nothing if this network namespace has none of that name.
std::optional<InterfaceState> state_of_interface(const std::string& name);

// Sets its driver, its speed and its card.
void add_interface_facts(const std::string& name, DeviceInventory& facts);

Counts interface_counters(const std::string& name);

}  // namespace pairqual
