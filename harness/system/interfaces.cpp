#include "harness/system/interfaces.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/sorted.hpp"

namespace pairqual {
namespace {

constexpr IpAddress ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr std::size_t ipv4_at = 12;

// `fill` is what precedes an IPv4 value: the mapped prefix for an address, ones for a mask.
IpAddress widen(const sockaddr& socket_address, IpAddress fill) {
  if (socket_address.sa_family == AF_INET) {
    std::memcpy(&fill[ipv4_at], &reinterpret_cast<const sockaddr_in&>(socket_address).sin_addr, 4);
  } else {
    std::memcpy(fill.data(), &reinterpret_cast<const sockaddr_in6&>(socket_address).sin6_addr, 16);
  }
  return fill;
}

InterfaceAddress address_of(const ifaddrs& entry) {
  InterfaceAddress found{.address = widen(*entry.ifa_addr, ipv4_prefix)};
  if (entry.ifa_netmask == nullptr) return found;
  IpAddress ones;
  ones.fill(0xff);
  found.prefix_bits = 0;
  for (const std::uint8_t byte : widen(*entry.ifa_netmask, ones)) {
    found.prefix_bits += std::popcount(byte);
  }
  return found;
}

// The index of the interface that a VLAN is made on; 0 for any other kind.
std::uint32_t vlan_parent(const std::string& name) {
  const auto folder = std::filesystem::path{"/sys/class/net"} / name;
  if (!contains(read_lines(folder / "uevent"), "DEVTYPE=vlan")) return 0;
  return static_cast<std::uint32_t>(read_number(folder / "iflink").value_or(0));
}

void find_vlans(std::vector<Interface>& interfaces) {
  for (Interface& interface : interfaces) {
    // A host of containers has hundreds of such interfaces.
    if (std::ranges::all_of(interface.addresses, is_link_local, &InterfaceAddress::address))
      continue;
    std::uint32_t parent = vlan_parent(interface.name);
    // A VLAN can be made on another. The kernel stacks at most 8 interfaces.
    for (int depth = 0; parent != 0 && depth < 8; ++depth) {
      interface.vlan_on = parent;
      const auto under = std::ranges::find(interfaces, parent, &Interface::index);
      parent = under == interfaces.end() ? 0 : vlan_parent(under->name);
    }
  }
}

// Not open if the kernel refuses.
FileDescriptor subscribe_to_interface_changes() {
  FileDescriptor socket{::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)};
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  if (!socket || bind(socket.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0)
    return {};
  return socket;
}

}  // namespace

bool is_ipv4(const IpAddress& address) {
  return std::equal(address.begin(), address.begin() + ipv4_at, ipv4_prefix.begin());
}

bool is_link_local(const IpAddress& address) {
  if (is_ipv4(address)) return address[ipv4_at] == 169 && address[ipv4_at + 1] == 254;
  return address[0] == 0xfe && (address[1] & 0xc0U) == 0x80;
}

std::string format_address(const IpAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, address.data(), text.data(), text.size());
  return text.data();
}

std::optional<IpAddress> parse_address(const std::string& text) {
  IpAddress address = ipv4_prefix;
  if (inet_pton(AF_INET, text.c_str(), &address[ipv4_at]) == 1) return address;
  if (inet_pton(AF_INET6, text.c_str(), address.data()) == 1) return address;
  return std::nullopt;
}

std::string InterfaceAddress::subnet() const {
  IpAddress network = address;
  for (std::uint32_t bit = prefix_bits; bit < 128; ++bit) {
    network[bit / 8] &= static_cast<std::uint8_t>(~(0x80U >> bit % 8));
  }
  if (!is_ipv4(address)) return fmt::format("{}/{}", format_address(network), prefix_bits);
  return fmt::format("{}.{}.{}.{}/{}", network[12], network[13], network[14], network[15],
                     prefix_bits - 96);
}

std::vector<Interface> local_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    throw EnvironmentError("cannot list network interfaces: " + error_text(errno));
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, freeifaddrs};
  std::vector<Interface> interfaces;
  // The links are listed before all addresses.
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    const std::string_view label = entry->ifa_name;
    const std::string name{label.substr(0, label.find(':'))};  // eth0:1 is an alias of eth0
    const int family = entry->ifa_addr->sa_family;
    if (family == AF_PACKET) {
      const auto& link = reinterpret_cast<const sockaddr_ll&>(*entry->ifa_addr);
      Interface& added = interfaces.emplace_back(
          Interface{.index = static_cast<std::uint32_t>(link.sll_ifindex), .name = name});
      std::memcpy(added.mac.data(), link.sll_addr, added.mac.size());
    } else if (family == AF_INET || family == AF_INET6) {
      const auto holder = std::ranges::find(interfaces, name, &Interface::name);
      if (holder != interfaces.end()) holder->addresses.push_back(address_of(*entry));
    }
  }
  find_vlans(interfaces);
  return interfaces;
}

bool WatchedInterfaces::may_have_changed() const {
  char first = 0;
  return !announcements_ || recv(announcements_.get(), &first, 1, MSG_DONTWAIT) >= 0 ||
         errno != EAGAIN;
}

const std::vector<Interface>& WatchedInterfaces::current() {
  if (!may_have_changed()) return known_;
  announcements_ = {};
  // Before the list, so that a change while it is read is announced too.
  FileDescriptor fresh = subscribe_to_interface_changes();
  known_ = local_interfaces();
  announcements_ = std::move(fresh);
  return known_;
}

std::optional<std::string> interface_holding(const IpAddress& address) {
  for (const Interface& interface : local_interfaces()) {
    if (contains(interface.addresses, address, &InterfaceAddress::address)) return interface.name;
  }
  return std::nullopt;
}

std::uint64_t ipv4_setting(const std::string& interface, const char* name,
                           const std::string& root) {
  const auto folder = std::filesystem::path{root} / "proc/sys/net/ipv4/conf";
  return std::max(read_number(folder / "all" / name).value_or(0),
                  read_number(folder / interface / name).value_or(0));
}

}  // namespace pairqual
