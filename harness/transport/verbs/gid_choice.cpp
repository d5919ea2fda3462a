#include "harness/transport/verbs/gid_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

namespace pairqual {
namespace {

// The GID that a RoCE port derives from its MAC. It works even where IPv6 is switched off.
IpAddress default_gid(const Interface& interface) {
  const auto& mac = interface.mac;
  return {
      0xfe,   0x80,   0,    0,    0,      0,      0,     0, static_cast<std::uint8_t>(mac[0] ^ 2U),
      mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]};
}

AddressKind roce_kind(const GidEntry& entry) {
  using enum AddressKind;
  if (entry.type == GidType::roce_v1) return roce_v1;
  if (is_ipv4(entry.gid)) return is_link_local(entry.gid) ? roce_v2_ipv4_link_local : roce_v2_ipv4;
  return is_link_local(entry.gid) ? roce_v2_ipv6_link_local : roce_v2_ipv6;
}

// Some InfiniBand drivers list an unused slot as the subnet prefix with no GUID.
bool is_unused(const GidEntry& entry) {
  return entry.type == GidType::infiniband &&
         std::all_of(entry.gid.begin() + 8, entry.gid.end(), std::logical_not{});
}

Address address_at(const GidEntry& entry, AddressKind kind, const InterfaceAddress& address,
                   const Interface* interface = nullptr) {
  Address made{.kind = kind,
               .gid = format_address(address.address),
               .gid_index = entry.index,
               .subnet = address.subnet()};
  if (interface == nullptr) return made;
  made.netdev = interface->name;
  made.mac = fmt::format("{:02x}", fmt::join(interface->mac, ":"));
  return made;
}

// The same rule as rdma_cm's. Before Linux 6.6 an iWARP entry names no interface, and any interface
// with the MAC in its GID will do.
bool is_served_by(const GidEntry& entry, const Interface& interface) {
  if (entry.interface_index == 0)
    return std::equal(interface.mac.begin(), interface.mac.end(), entry.gid.begin());
  return entry.interface_index == interface.index || entry.interface_index == interface.vlan_on;
}

constexpr const char* interface_is_elsewhere = "its interface is in another network namespace";

// The GID is only a MAC; rdma_cm goes by IP address.
std::optional<std::string> admit_iwarp(const GidEntry& entry, std::span<const Interface> interfaces,
                                       std::vector<Address>& usable) {
  const auto is_served = [&](const Interface& interface) { return is_served_by(entry, interface); };
  const auto first = std::ranges::find_if(interfaces, is_served);
  if (first == interfaces.end()) return interface_is_elsewhere;
  for (const Interface& interface : interfaces) {
    if (!is_served(interface)) continue;
    for (const InterfaceAddress& held : interface.addresses) {
      const bool ipv4 = is_ipv4(held.address);
      if (!ipv4 && is_link_local(held.address)) continue;
      usable.push_back(address_at(entry, ipv4 ? AddressKind::iwarp_ipv4 : AddressKind::iwarp_ipv6,
                                  held, &interface));
    }
  }
  if (usable.empty()) return first->name + " has no IP address";
  return std::nullopt;
}

// Adds what the entry gives to `usable`, or says why it gives nothing.
std::optional<std::string> admit(const GidEntry& entry, std::span<const Interface> interfaces,
                                 std::vector<Address>& usable) {
  if (entry.gid == IpAddress{}) return "it reads as zeros";
  if (entry.index > UINT8_MAX) return "verbs cannot connect through an index over 255";
  if (entry.type == GidType::iwarp) return admit_iwarp(entry, interfaces, usable);
  if (entry.type == GidType::infiniband) {
    usable.push_back(address_at(entry, AddressKind::infiniband, {entry.gid, 64}));
    return std::nullopt;
  }
  const auto interface = std::ranges::find(interfaces, entry.interface_index, &Interface::index);
  if (interface == interfaces.end()) return interface_is_elsewhere;
  const auto held = std::ranges::find(interface->addresses, entry.gid, &InterfaceAddress::address);
  const bool is_held = held != interface->addresses.end();
  if (!is_held && entry.gid != default_gid(*interface))
    return "its address does not belong to this network namespace";
  usable.push_back(address_at(entry, roce_kind(entry),
                              is_held ? *held : InterfaceAddress{entry.gid, 64}, &*interface));
  return std::nullopt;
}

}  // namespace

std::optional<std::string> interface_with_mac_of(const IpAddress& gid,
                                                 std::span<const Interface> interfaces) {
  if (gid == IpAddress{}) return std::nullopt;
  for (const Interface& interface : interfaces) {
    if (interface.vlan_on == 0 && is_served_by({.gid = gid}, interface)) return interface.name;
  }
  return std::nullopt;
}

GidChoice choose_gids(std::span<const GidEntry> table, std::span<const Interface> interfaces,
                      std::optional<std::uint32_t> wanted) {
  GidChoice choice;
  const auto is_wanted = [&](const GidEntry& entry) {
    return entry.index == wanted && !is_unused(entry);
  };
  if (wanted && std::ranges::none_of(table, is_wanted)) {
    choice.rejected.push_back({*wanted, "empty", "--gid-index names an empty entry"});
  }
  for (const GidEntry& entry : table) {
    if (is_unused(entry)) continue;
    const auto reason = wanted && entry.index != *wanted
                            ? std::optional<std::string>{"--gid-index selects another entry"}
                            : admit(entry, interfaces, choice.usable);
    if (!reason) continue;
    const auto place = entry.index == wanted ? choice.rejected.begin() : choice.rejected.end();
    choice.rejected.insert(place, {entry.index, format_address(entry.gid), *reason});
  }
  std::ranges::sort(choice.usable, {}, [](const Address& address) {
    return std::tie(address.kind, address.gid_index, address.gid);
  });
  return choice;
}

}  // namespace pairqual
