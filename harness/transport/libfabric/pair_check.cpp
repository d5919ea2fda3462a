#include "harness/transport/libfabric/pair_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/proc_files.hpp"
#include "harness/system/routes.hpp"
#include "harness/transport/libfabric/interface_facts.hpp"

namespace pairqual {
namespace {

struct PairingToken {
  std::string protocol;
  std::string place;
  std::vector<std::string> other_macs;  // of its host's other interfaces

  explicit PairingToken(const Address& address) : other_macs{split(address.token, '\n')} {
    other_macs.resize(std::max<std::size_t>(other_macs.size(), 2));
    protocol = other_macs[0];
    place = other_macs[1];
    other_macs.erase(other_macs.begin(), other_macs.begin() + 2);
  }
};

std::string identity_of_file(const char* path) {
  struct stat file {};
  return stat(path, &file) == 0 ? fmt::format(" {} {}", file.st_dev, file.st_ino) : "";
}

Error out_of_reach(const std::string& what) {
  return environment_error(what + " reaches only its own host or container",
                           "test each host by itself, with --pairs loopback");
}

Result<> check_route(const Address& near, const Address& far, bool same_place, bool binds_source) {
  const auto is_lo = [](const std::string& name) {
    return state_of_interface(name).value_or(InterfaceState{}).loopback;
  };
  if (is_lo(near.netdev))
    return same_place && is_lo(far.netdev) ? Result<>{} : out_of_reach(near.netdev);
  // With no route, the attempt fails and its evidence says why.
  const IpAddress peer = parse_address(far.gid).value();
  std::optional<std::string> way = interface_towards(parse_address(near.gid).value(), peer);
  const bool has_no_source = way == near.netdev && !binds_source;
  if (has_no_source)
    way = interface_towards(parse_address(is_ipv4(peer) ? "0.0.0.0" : "::").value(), peer);
  if (!way || *way == near.netdev) return {};
  if (is_lo(*way) && !same_place) {
    return environment_error(
        fmt::format("both hosts have the address of {}, so traffic for it would not leave a host",
                    far.netdev),
        "give each host an address of its own. If the interface is only for its host's containers "
        "or guests, choose the others with --interface or --subnet");
  }
  if (is_lo(*way)) {
    return environment_error(
        fmt::format("the traffic from {} to {} would stay inside the host, on {}, and test neither",
                    near.netdev, far.netdev, *way),
        "test between hosts, with --pairs inter-host, or give each interface a network namespace "
        "of its own");
  }
  return environment_error(
      fmt::format("the route from {} to the other end leaves by {}, so {} would not be tested",
                  near.netdev, *way, near.netdev),
      has_no_source ? "use --provider tcp of libfabric 1.17 or later, which follows the routes for "
                      "a source address"
                    : "give each interface a route for its own source address (ip rule add from "
                      "ADDRESS table N), "
                      "or test only pairs on one subnet, with --subnet");
}

}  // namespace

std::string place_of_domains(Carrier carrier) {
  std::string place = boot_id().value_or(own_host_name());
  if (carrier == Carrier::sockets) place += identity_of_file("/proc/self/ns/net");
  if (carrier == Carrier::memory)
    place += identity_of_file("/dev/shm") + identity_of_file("/proc/self/ns/pid");
  return fmt::format("{:012x}", stable_hash(place) >> 16U);
}

std::string pairing_token(const fi_info& info, const std::string& interface) {
  constexpr std::size_t most_told = 64;
  const Carrier carrier = rules_of(info).carrier;
  std::vector<std::string> lines{
      fmt::format("{} (protocol {})", provider_of(info), info.ep_attr->protocol),
      place_of_domains(carrier)};
  if (carrier != Carrier::sockets) return join(lines, "\n");
  for (const Interface& other : local_interfaces()) {
    if (other.name != interface && !other.addresses.empty() && lines.size() < most_told)
      lines.push_back(fmt::format("{:02x}", fmt::join(other.mac, ":")));
  }
  return join(lines, "\n");
}

Result<> check_pair(const ProviderRules& rules, const Address& near, const Address& far) {
  const PairingToken own{near};
  const PairingToken peers{far};
  if (own.protocol != peers.protocol) {
    return environment_error(
        fmt::format("the two ends cannot talk to each other: one has {}, and the other {}",
                    std::min(own.protocol, peers.protocol), std::max(own.protocol, peers.protocol)),
        "use the same release of libfabric on all hosts");
  }
  const bool same_place = own.place == peers.place;
  // No older release has been seen to bind.
  const bool binds_source = rules.binds_source && libfabric().version >= FI_VERSION(1, 17);
  if (rules.carrier == Carrier::sockets) return check_route(near, far, same_place, binds_source);
  if (rules.carrier == Carrier::memory && !same_place) return out_of_reach("shared memory");
  if (rules.carrier != Carrier::unknown || !same_place) return {};
  return environment_error("within one host, this provider may use shared memory and not the card",
                           "test between hosts, with --pairs inter-host");
}

Result<bool> check_neighbour(const Address& near, const Address& far) {
  if (!state_of_interface(near.netdev).value_or(InterfaceState{}).has_neighbours) return true;
  const NextHop hop =
      next_hop(near.netdev, parse_address(near.gid).value(), parse_address(far.gid).value());
  if (hop.gateway || !hop.problem.empty()) return true;
  if (hop.mac.empty()) return false;
  if (hop.mac == far.mac || !contains(PairingToken{far}.other_macs, hop.mac)) return true;
  return environment_error(
      fmt::format("the traffic for {} enters its host by another interface, which answered ARP for "
                  "it, so {} is not tested",
                  far.netdev, far.netdev),
      "make each interface answer only for its own addresses, then flush the other hosts' "
      "neighbour tables",
      "sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2");
}

}  // namespace pairqual
