// The routes and neighbours of this network namespace.
#pragma once

#include <span>

#include "harness/system/interfaces.hpp"

namespace pairqual {

// 192.0.2.0/24, 2001:db8::/64, or one address with no length.
std::optional<InterfaceAddress> parse_subnet(const std::string& text);

// An IPv4 address is in no IPv6 subnet, not even ::/0.
bool is_in_any(std::span<const InterfaceAddress> subnets, const IpAddress& address);

// The subnets to which some table has a route through the interface. Nothing if the kernel does not
// say.
std::optional<std::vector<InterfaceAddress>> subnets_routed_by(const std::string& interface);

// Whether a socket that is bound only to the source address would send through the loopback
// interface.
bool is_delivered_locally(const IpAddress& source, const IpAddress& destination);

// The interface that such a socket sends through. Nothing if it has no route.
std::optional<std::string> interface_towards(const IpAddress& source, const IpAddress& destination);

struct NextHop {
  std::string problem;  // why the kernel gave no answer
  std::optional<IpAddress> gateway;
  // The neighbour entry of the gateway, or else of the destination.
  std::string mac;
  std::string state = "none";
};

// For a socket that is bound to the interface and the source address.
NextHop next_hop(const std::string& interface, const IpAddress& source,
                 const IpAddress& destination);

}  // namespace pairqual
