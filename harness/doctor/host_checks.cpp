#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"

namespace pairqual::doctor {
namespace {

void check_memlock(const HostFacts& host, const MemoryNeeds& needs, Complaints& found) {
  const std::optional<std::uint64_t> limit = host.health->memlock_bytes;
  const auto pins = [](const DeviceInventory& device) {
    const auto told = device.facts.find("pins_memory");
    return told == device.facts.end() || told->second != "no";
  };
  if (!needs.pinned || std::ranges::none_of(host.inventory.devices, pins) || !limit ||
      *limit > needs.standard_bytes)
    return;
  // Queues are pinned too, so a limit that only equals the buffers is too low.
  const bool fits_quick = *limit > needs.quick_bytes;
  found.push_back(
      about(host.inventory.name, fits_quick ? Severity::warning : Severity::problem, Check::memlock,
            fmt::format("the memlock limit is {}, and --level {} needs more than {}",
                        format_size(*limit), fits_quick ? "standard" : "quick",
                        format_size(fits_quick ? needs.standard_bytes : needs.quick_bytes)),
            memlock_remedy, memlock_command));
}

using Interfaces = std::vector<const Ipv4Interface*>;

// The interfaces that share the port's subnet, its own among them. A VRF is a network of its own.
Interfaces subnet_mates(const DeviceInventory& device, std::span<const Ipv4Interface> all) {
  Interfaces mates;
  const auto own = std::ranges::find(all, device.netdev, &Ipv4Interface::name);
  if (own == all.end()) return mates;
  for (const Ipv4Interface& other : all) {
    if (other.vrf == own->vrf && contains(other.subnets, device.subnet)) {
      mates.push_back(&other);
    }
  }
  return mates;
}

bool answers_for_others(const Ipv4Interface& interface) {
  constexpr std::uint64_t never_answers = 8;
  const std::uint64_t mode = interface.arp_ignore;
  return interface.arp_filter == 0 && mode != 1 && mode != 2 && mode != never_answers;
}

bool drops_own_packets(const Ipv4Interface& interface) {
  return interface.accept_local == 0 || interface.rp_filter == 1;
}

void check_arp(const HostFacts& host, Complaints& found) {
  std::set<std::string> rdma_interfaces;
  for (const DeviceInventory& device : host.inventory.devices)
    rdma_interfaces.insert(device.netdev);
  std::set<std::pair<std::string, const Ipv4Interface*>> seen;
  for (const DeviceInventory& device : host.inventory.devices) {
    const Interfaces mates = subnet_mates(device, host.health->interfaces);
    if (mates.size() < 2 || !seen.emplace(device.subnet, mates.front()).second) continue;
    const auto is_port = [&](const Ipv4Interface* mate) {
      return rdma_interfaces.contains(mate->name);
    };
    const bool several_ports = std::ranges::count_if(mates, is_port) > 1;
    std::vector<std::string> answering;
    std::vector<std::string> dropping;
    for (const Ipv4Interface* mate : mates) {
      // A subnet's only port does RDMA no harm by answering for the others.
      if (!several_ports && is_port(mate)) continue;
      if (answers_for_others(*mate)) answering.push_back(mate->name);
      if (several_ports && is_port(mate) && drops_own_packets(*mate))
        dropping.push_back(mate->name);
    }
    if (!answering.empty()) {
      found.push_back(about(
          host.inventory.name, Severity::problem, Check::arp,
          fmt::format("{} interfaces are in {}, and {} will answer ARP for the others, so packets "
                      "can arrive at the wrong card",
                      mates.size(), device.subnet, join(answering, ", ")),
          "set the sysctl arp_ignore to 1 and arp_announce to 2",
          "sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2"));
    }
    if (!dropping.empty()) {
      found.push_back(about(
          host.inventory.name, Severity::warning, Check::arp,
          fmt::format("{} will drop ARP requests from this host's own addresses, so pairs within "
                      "the host may not connect",
                      join(dropping, ", ")),
          "set the sysctl accept_local to 1, and rp_filter to 0 or 2 on those interfaces; or test "
          "only between hosts with --pairs inter-host",
          "sysctl -w net.ipv4.conf.all.accept_local=1"));
    }
  }
}

}  // namespace

void check_host(const HostFacts& host, const MemoryNeeds& needs, Complaints& found) {
  const std::string& subject = host.inventory.name;
  if (!host.why_no_device.empty()) {
    found.push_back(about(subject, Severity::problem, Check::port,
                          host.of_cards ? "no card" : "no RDMA device", host.why_no_device));
  }
  for (const std::string& why : host.unread_versions) {
    found.push_back(
        about(subject, Severity::warning, Check::versions, why,
              "fix that file or command; until then, runs record the version as unknown"));
  }
  if (host.health) {
    check_memlock(host, needs, found);
    check_arp(host, found);
  } else {
    found.push_back(about(subject, Severity::problem, Check::counters,
                          "its limits, ARP settings and counters could not be read",
                          host.why_no_health));
  }
}

}  // namespace pairqual::doctor
