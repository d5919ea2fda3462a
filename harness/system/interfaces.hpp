// The network interfaces of this network namespace.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace pairqual {

// An IPv6 address, or an IPv4 one as ::ffff:a.b.c.d. A RoCE GID has the same form.
using IpAddress = std::array<std::uint8_t, 16>;

bool is_ipv4(const IpAddress& address);
bool is_link_local(const IpAddress& address);
std::string format_address(const IpAddress& address);
std::optional<IpAddress> parse_address(const std::string& text);

struct InterfaceAddress {
  IpAddress address{};
  std::uint32_t prefix_bits = 128;  // of all 128, also for IPv4

  // "192.0.2.0/24", "2001:db8::/64".
  [[nodiscard]] std::string subnet() const;
};

struct Interface {
  std::uint32_t index = 0;
  std::string name;
  std::array<std::uint8_t, 6> mac{};
  std::vector<InterfaceAddress> addresses;
  std::uint32_t vlan_on = 0;  // for a VLAN, the index of the real interface under it
};

std::vector<Interface> local_interfaces();

// The same list for one who asks often. It is read again only after the kernel has announced a
// change to an interface or an address.
class WatchedInterfaces {
 public:
  const std::vector<Interface>& current();

 private:
  [[nodiscard]] bool may_have_changed() const;

  FileDescriptor announcements_;  // open only while `known_` is as old as it
  std::vector<Interface> known_;
};

// The name of the interface that holds the address, if one here does.
std::optional<std::string> interface_holding(const IpAddress& address);

// An IPv4 sysctl for which the kernel takes the larger of the interface's value and that of "all".
// `root` holds proc/.
std::uint64_t ipv4_setting(const std::string& interface, const char* name,
                           const std::string& root = "/");

}  // namespace pairqual
