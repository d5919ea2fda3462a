#include "matrix/speed/port_limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "matrix/providers/providers.hpp"

namespace pairqual {
namespace {

using Votes = std::map<double, std::size_t>;

double most_common(const Votes& votes) {
  const auto best = std::ranges::max_element(votes, {}, [](const auto& vote) {
    return std::pair{vote.second, vote.first};
  });
  return best == votes.end() ? 0 : best->first;
}

double gbps_as_trained(const PcieLink& link) {
  return pcie_gbps(link.speed_gts, link.width);
}

double gbps_as_built(const PcieLink& link) {
  return pcie_gbps(link.max_speed_gts, link.max_width);
}

// Of the bond's members that are up, or else of the port itself.
std::vector<double> cable_rates(const DeviceInventory& port) {
  std::vector<double> rates;
  for (const BondMember& member : port.bond_members) {
    if (member.up && member.rate_gbps) rates.push_back(*member.rate_gbps);
  }
  if (const auto own = data_rate_gbps(port); own && port.bond_members.empty())
    rates.push_back(*own);
  return rates;
}

double fastest_cable(const DeviceInventory& port) {
  const std::vector<double> rates = cable_rates(port);
  return rates.empty() ? 0 : std::ranges::max(rates);
}

// The port's rate if each of its cables were up, and as fast as is usual.
double full_rate(const DeviceInventory& port, const UsualLinks& usual, bool spreads) {
  const double rate = data_rate_gbps(port).value_or(0);
  const double each = std::max(usual.rate_gbps, fastest_cable(port));
  if (each == 0) return rate;
  // An active-backup bond has the rate of one member, however many are up.
  const bool one_sends = cable_rates(port).size() > 1 && rate <= fastest_cable(port);
  if (port.bond_members.empty() || !spreads || one_sends) return each;
  return each * static_cast<double>(port.bond_members.size());
}

constexpr const char* cable_remedy =
    "check its cable and transceivers, and the speed that is set on its switch port";

void add_rate_shortfalls(const DeviceInventory& port, const UsualLinks& usual,
                         std::vector<Shortfall>& found) {
  const double expected = std::max(usual.rate_gbps, fastest_cable(port));
  for (const BondMember& member : port.bond_members) {
    if (member.up && member.rate_gbps.value_or(expected) >= expected) continue;
    const std::string what = member.up ? fmt::format("trained at {:g} Gb/s, but {:g} Gb/s is usual",
                                                     member.rate_gbps.value_or(0), expected)
                                       : "is down";
    found.push_back({Shortfall::Kind::bond_member,
                     fmt::format("its bond member {} {}", member.netdev, what),
                     fmt::format("check the cable and the switch port of {}", member.netdev)});
  }
  const double rate = data_rate_gbps(port).value_or(expected);
  if (!port.bond_members.empty() || rate >= expected) return;
  found.push_back(
      {Shortfall::Kind::rate,
       fmt::format("its link trained at {:g} Gb/s{}, but its model usually has {:g} Gb/s", rate,
                   port.link_mode.empty() ? "" : " (" + port.link_mode + ")", expected),
       cable_remedy});
}

void add_pcie_shortfalls(const DeviceInventory& port, const UsualLinks& usual,
                         std::vector<Shortfall>& found) {
  const double needed = std::min(usual.pcie_gbps, full_rate(port, usual, true));
  const auto check = [&](const PcieLink& link, const std::string& name, const char* remedy) {
    if (!trained_low(link) || gbps_as_trained(link) >= needed) return;
    found.push_back({Shortfall::Kind::pcie,
                     fmt::format("{} runs at {}, which allows {:.0f} Gb/s, but it supports {}",
                                 name, pcie_text(link.speed_gts, link.width), gbps_as_trained(link),
                                 pcie_text(link.max_speed_gts, link.max_width)),
                     remedy});
  };
  if (port.pcie) check(*port.pcie, "its PCIe link", "check its PCIe slot and riser");
  if (port.pcie_upstream) {
    check(port.pcie_upstream->link, "the PCIe link above it at " + port.pcie_upstream->pci_address,
          "check the PCIe switch or riser between the card and the processor");
  }
}

}  // namespace

bool is_active_hardware(const DeviceInventory& port) {
  return !port.software && (port.port_state == "ACTIVE" || port.port_state == unknown_fact);
}

double tighter(double left, double right) {
  return left > 0 && right > 0 ? std::min(left, right) : std::max(left, right);
}

std::optional<double> data_rate_gbps(const DeviceInventory& port) {
  if (port.software || !port.rate_gbps) return std::nullopt;
  // The kernel gives these three with their 8b/10b code. Ethernet ports only borrow the names.
  const auto is_mode = [&](std::string_view speed) { return port.link_mode.ends_with(speed); };
  const bool coded =
      port.link_layer == "InfiniBand" && std::ranges::any_of(names("SDR", "DDR", "QDR"), is_mode);
  return coded ? *port.rate_gbps * 8 / 10 : *port.rate_gbps;
}

std::optional<double> pcie_limit_gbps(const DeviceInventory& port) {
  const double least = tighter(port.pcie ? gbps_as_trained(*port.pcie) : 0,
                               port.pcie_upstream ? gbps_as_trained(port.pcie_upstream->link) : 0);
  return least > 0 ? std::optional{least} : std::nullopt;
}

bool trained_low(const PcieLink& link) {
  return link.width < link.max_width || link.speed_gts < link.max_speed_gts;
}

std::string pcie_text(double speed_gts, std::uint32_t width) {
  return fmt::format("x{} and {:g} GT/s", width, speed_gts);
}

std::vector<const DeviceInventory*> PortModels::ports_of(std::span<const HostInventory> hosts) {
  std::vector<const DeviceInventory*> ports;
  for (const HostInventory& host : hosts) {
    for (const DeviceInventory& port : host.devices) ports.push_back(&port);
  }
  return ports;
}

PortModels::PortModels(std::span<const HostInventory> hosts) : PortModels{ports_of(hosts)} {}

PortModels::PortModels(const std::vector<const DeviceInventory*>& ports) {
  std::map<Key, std::pair<Votes, Votes>> votes;
  for (const DeviceInventory* port : ports) {
    const std::optional<Key> key = key_of(*port);
    if (!key) continue;
    auto& [rates, pcie] = votes[*key];
    for (const double rate : cable_rates(*port)) ++rates[rate];
    if (const auto limit = pcie_limit_gbps(*port)) ++pcie[*limit];
  }
  for (const auto& [key, both] : votes)
    usual_[key] = {most_common(both.first), most_common(both.second)};
}

std::optional<PortModels::Key> PortModels::key_of(const DeviceInventory& port) {
  // One driver serves cards of many rates.
  if (!is_active_hardware(port) || (port.board == unknown_fact && port.pci_id.empty()))
    return std::nullopt;
  // Older runs recorded no fabric, and told InfiniBand fabrics apart by their prefix.
  const bool by_prefix = port.fabric.empty() && port.link_layer == "InfiniBand";
  return Key{model_of(port), port.link_layer, by_prefix ? port.subnet : port.fabric};
}

UsualLinks PortModels::usual_for(const DeviceInventory& port) const {
  const std::optional<Key> key = key_of(port);
  const auto found = key ? usual_.find(*key) : usual_.end();
  return found == usual_.end() ? UsualLinks{} : found->second;
}

std::vector<Shortfall> shortfalls_of(const DeviceInventory& port, const UsualLinks& usual) {
  std::vector<Shortfall> found;
  if (!is_active_hardware(port)) return found;
  add_rate_shortfalls(port, usual, found);
  add_pcie_shortfalls(port, usual, found);
  return found;
}

bool is_put_right(const DeviceInventory& then, const UsualLinks& usual,
                  const DeviceInventory& now) {
  const auto can_be_seen = [&](const Shortfall& shortfall) {
    if (shortfall.kind == Shortfall::Kind::pcie) return pcie_limit_gbps(now).has_value();
    // A member that has left the bond is not repaired.
    return cable_rates(now).size() >= std::max<std::size_t>(then.bond_members.size(), 1);
  };
  return is_active_hardware(now) && shortfalls_of(now, usual).empty() &&
         std::ranges::all_of(shortfalls_of(then, usual), can_be_seen);
}

bool spreads_over_bonds(const DeviceInventory& port) {
  return provider_known_as(port.driver).varies_source_port;
}

Ceiling ceiling_of(const DeviceInventory& port, bool spreads) {
  Ceiling least;
  if (port.software) return least;
  const auto consider = [&](double gbps, const std::string& link) {
    if (gbps > 0 && (least.gbps == 0 || gbps < least.gbps)) least = {gbps, link};
  };
  consider(data_rate_gbps(port).value_or(0),
           (port.bond_members.empty() ? "the port of " : "the bond of ") + port.name);
  if (!spreads) consider(fastest_cable(port), "one member of the bond of " + port.name);
  if (port.pcie) {
    consider(gbps_as_trained(*port.pcie),
             fmt::format("the PCIe link of {} ({})", port.name,
                         pcie_text(port.pcie->speed_gts, port.pcie->width)));
  }
  if (const std::optional<UpstreamLink>& above = port.pcie_upstream) {
    consider(gbps_as_trained(above->link),
             fmt::format("the PCIe link above {} ({}, {})", port.name, above->pci_address,
                         pcie_text(above->link.speed_gts, above->link.width)));
  }
  return least;
}

std::optional<double> usual_rate_gbps(const DeviceInventory& port, const UsualLinks& usual,
                                      bool spreads) {
  const double rate = is_active_hardware(port) ? full_rate(port, usual, spreads) : 0;
  return rate > 0 ? std::optional{rate} : std::nullopt;
}

double rating_gbps(const DeviceInventory& port, const UsualLinks& usual, bool spreads) {
  if (port.software) return 0;
  // PCIe counts as built, so that a card in too narrow a slot is compared with its sisters.
  const double pcie = tighter(port.pcie ? gbps_as_built(*port.pcie) : 0,
                              port.pcie_upstream ? gbps_as_built(port.pcie_upstream->link) : 0);
  return tighter(full_rate(port, usual, spreads), pcie);
}

}  // namespace pairqual
