#include "harness/system/routes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "base/enum_names.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/netlink.hpp"

namespace pairqual {
namespace {

using Payload = std::span<const std::uint8_t>;
using Payloads = std::map<std::uint16_t, Payload>;  // by the attribute's type

template <class Header>
std::pair<Header, Payloads> parts_of(const nlmsghdr* message) {
  std::pair<Header, Payloads> parts{};
  if (mnl_nlmsg_get_payload_len(message) < sizeof(Header)) return parts;
  std::memcpy(&parts.first, mnl_nlmsg_get_payload(message), sizeof(Header));
  const auto add = [](const nlattr* attribute, void* into) {
    (*static_cast<Payloads*>(into))[mnl_attr_get_type(attribute)] = {
        static_cast<const std::uint8_t*>(mnl_attr_get_payload(attribute)),
        mnl_attr_get_payload_len(attribute)};
    return MNL_CB_OK;
  };
  mnl_attr_parse(message, sizeof(Header), add, &parts.second);
  return parts;
}

template <class Value>
Value value_in(Payload payload) {
  Value value{};
  if (payload.size() >= sizeof value) std::memcpy(&value, payload.data(), sizeof value);
  return value;
}

// An absent one is all zeros, as for a default route.
IpAddress address_in(Payload payload, int family) {
  if (family == AF_INET6) return value_in<IpAddress>(payload);
  IpAddress address = parse_address("0.0.0.0").value();
  std::ranges::copy(value_in<std::array<std::uint8_t, 4>>(payload), address.end() - 4);
  return address;
}

Payload on_the_wire(const IpAddress& address) {
  return std::span{address}.last(is_ipv4(address) ? 4 : 16);
}

bool may_leave_by(Payloads& route, unsigned interface) {
  if (route.contains(RTA_OIF)) return value_in<std::uint32_t>(route[RTA_OIF]) == interface;
  if (!route.contains(RTA_MULTIPATH)) return true;  // it names only a nexthop object
  for (Payload rest = route[RTA_MULTIPATH]; rest.size() >= sizeof(rtnexthop);) {
    const auto hop = value_in<rtnexthop>(rest);
    if (std::cmp_equal(hop.rtnh_ifindex, interface)) return true;
    rest = rest.subspan(std::clamp<std::size_t>(hop.rtnh_len, sizeof hop, rest.size()));
  }
  return false;
}

std::string_view neighbour_state_name(std::uint16_t state) {
  constexpr auto by_bit =
      names("INCOMPLETE", "REACHABLE", "STALE", "DELAY", "PROBE", "FAILED", "NOARP", "PERMANENT");
  const auto bit = static_cast<std::size_t>(std::countr_zero(state));
  return bit < by_bit.size() ? by_bit[bit] : "none";
}

// Interface 0 leaves the choice to the kernel.
int ask_route(unsigned interface, const IpAddress& source, const IpAddress& destination,
              std::function<void(const nlmsghdr*)> take) {
  const auto fill = [&](nlmsghdr* request) {
    const Payload from = on_the_wire(source);
    const Payload to = on_the_wire(destination);
    auto& route = *static_cast<rtmsg*>(mnl_nlmsg_put_extra_header(request, sizeof(rtmsg)));
    route.rtm_family = is_ipv4(destination) ? AF_INET : AF_INET6;
    route.rtm_dst_len = route.rtm_src_len = static_cast<std::uint8_t>(8 * to.size());
    mnl_attr_put(request, RTA_SRC, from.size(), from.data());
    mnl_attr_put(request, RTA_DST, to.size(), to.data());
    mnl_attr_put_u32(request, RTA_OIF, interface);
  };
  return ask_netlink(NETLINK_ROUTE, RTM_GETROUTE, NLM_F_ACK, fill, std::move(take));
}

int find_gateway(unsigned interface, const IpAddress& source, const IpAddress& destination,
                 NextHop& hop) {
  return ask_route(interface, source, destination, [&](const nlmsghdr* reply) {
    auto [route, attributes] = parts_of<rtmsg>(reply);
    if (attributes.contains(RTA_GATEWAY))
      hop.gateway = address_in(attributes[RTA_GATEWAY], route.rtm_family);
    // A gateway of the other family, as with unnumbered BGP.
    if (const Payload via = attributes[RTA_VIA]; via.size() > sizeof(rtvia))
      hop.gateway = address_in(via.subspan(sizeof(rtvia)), value_in<std::uint16_t>(via));
  });
}

int find_neighbour(unsigned interface, const IpAddress& address, NextHop& hop) {
  const auto fill = [&](nlmsghdr* request) {
    static_cast<ndmsg*>(mnl_nlmsg_put_extra_header(request, sizeof(ndmsg)))->ndm_family =
        is_ipv4(address) ? AF_INET : AF_INET6;
  };
  return ask_netlink(NETLINK_ROUTE, RTM_GETNEIGH, NLM_F_DUMP, fill, [&](const nlmsghdr* reply) {
    auto [entry, attributes] = parts_of<ndmsg>(reply);
    if (std::cmp_not_equal(entry.ndm_ifindex, interface) ||
        address_in(attributes[NDA_DST], entry.ndm_family) != address)
      return;
    hop.mac = fmt::format("{:02x}", fmt::join(attributes[NDA_LLADDR], ":"));
    hop.state = neighbour_state_name(entry.ndm_state);
  });
}

}  // namespace

std::optional<InterfaceAddress> parse_subnet(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::optional<IpAddress> address = parse_address(text.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string::npos) return InterfaceAddress{*address};
  const std::uint32_t lead = text.find(':') == std::string::npos ? 96 : 0;
  const std::optional<std::uint64_t> bits = to_number(text.substr(slash + 1));
  if (!bits || *bits > 128 - lead) return std::nullopt;
  return InterfaceAddress{*address, lead + static_cast<std::uint32_t>(*bits)};
}

bool is_in_any(std::span<const InterfaceAddress> subnets, const IpAddress& address) {
  return std::ranges::any_of(subnets, [&](const InterfaceAddress& subnet) {
    const auto [own, other] = std::ranges::mismatch(address, subnet.address);
    const auto same_bits =
        8 * (own - address.begin()) +
        (own == address.end() ? 0 : std::countl_zero<std::uint8_t>(*own ^ *other));
    return same_bits >= subnet.prefix_bits && is_ipv4(address) == is_ipv4(subnet.address);
  });
}

std::optional<std::vector<InterfaceAddress>> subnets_routed_by(const std::string& interface) {
  const unsigned index = if_nametoindex(interface.c_str());
  std::vector<InterfaceAddress> subnets;
  const auto fill = [](nlmsghdr* request) { mnl_nlmsg_put_extra_header(request, sizeof(rtmsg)); };
  const auto take = [&](const nlmsghdr* reply) {
    auto [route, attributes] = parts_of<rtmsg>(reply);
    if ((route.rtm_family != AF_INET && route.rtm_family != AF_INET6) ||
        route.rtm_type != RTN_UNICAST || !may_leave_by(attributes, index))
      return;
    subnets.push_back({address_in(attributes[RTA_DST], route.rtm_family),
                       route.rtm_dst_len + (route.rtm_family == AF_INET ? 96U : 0U)});
  };
  if (index == 0 || ask_netlink(NETLINK_ROUTE, RTM_GETROUTE, NLM_F_DUMP, fill, take) != 0)
    return std::nullopt;
  return subnets;
}

bool is_delivered_locally(const IpAddress& source, const IpAddress& destination) {
  bool local = false;
  const auto take = [&](const nlmsghdr* reply) {
    local = parts_of<rtmsg>(reply).first.rtm_type == RTN_LOCAL;
  };
  return ask_route(0, source, destination, take) == 0 && local;
}

std::optional<std::string> interface_towards(const IpAddress& source,
                                             const IpAddress& destination) {
  std::array<char, IF_NAMESIZE> name{};
  const auto take = [&](const nlmsghdr* reply) {
    if_indextoname(value_in<std::uint32_t>(parts_of<rtmsg>(reply).second[RTA_OIF]), name.data());
  };
  if (ask_route(0, source, destination, take) != 0 || name.front() == '\0') return std::nullopt;
  return name.data();
}

NextHop next_hop(const std::string& interface, const IpAddress& source,
                 const IpAddress& destination) {
  const unsigned index = if_nametoindex(interface.c_str());
  if (index == 0) return {.problem = interface + " has gone"};
  NextHop hop;
  const int no_route = find_gateway(index, source, destination, hop);
  const int no_table = find_neighbour(index, hop.gateway.value_or(destination), hop);
  if (no_route != 0 || no_table != 0) hop.problem = error_text(no_route != 0 ? no_route : no_table);
  return hop;
}

}  // namespace pairqual
