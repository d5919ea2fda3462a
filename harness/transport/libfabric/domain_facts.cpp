#include "harness/transport/libfabric/domain_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/interfaces.hpp"
#include "harness/system/pci.hpp"
#include "harness/transport/libfabric/interface_facts.hpp"
#include "harness/transport/libfabric/pair_check.hpp"

namespace pairqual {
namespace {

bool is_loopback(const std::string& interface) {
  return state_of_interface(interface).value_or(InterfaceState{}).loopback;
}

std::optional<IpAddress> source_ip_of(const fi_info& info) {
  const std::array<std::uint32_t, 3> formats{FI_SOCKADDR, FI_SOCKADDR_IN, FI_SOCKADDR_IN6};
  if (!contains(formats, info.addr_format) || info.src_addrlen < sizeof(sockaddr_in))
    return std::nullopt;
  IpAddress address = parse_address("0.0.0.0").value();
  const auto family = static_cast<const sockaddr*>(info.src_addr)->sa_family;
  if (family == AF_INET) {
    std::memcpy(&address[12], &static_cast<const sockaddr_in*>(info.src_addr)->sin_addr, 4);
  } else if (family == AF_INET6) {
    std::memcpy(address.data(), &static_cast<const sockaddr_in6*>(info.src_addr)->sin6_addr, 16);
  } else {
    return std::nullopt;
  }
  return address;
}

const fi_link_attr* link_of(const fi_info* info) {
  return info != nullptr && info->nic != nullptr ? info->nic->link_attr : nullptr;
}

void set_if_told(std::string& fact, const char* text) {
  if (text != nullptr && *text != '\0') fact = valid_utf8(text);
}

void add_nic_facts(const fid_nic& nic, DeviceInventory& facts) {
  const auto note = [&](const char* name, const char* text) {
    if (text != nullptr && *text != '\0') facts.facts[name] = valid_utf8(text);
  };
  if (const fi_device_attr* const device = nic.device_attr) {
    set_if_told(facts.firmware, device->firmware);
    set_if_told(facts.driver, device->driver);
    note("nic", device->name);
    note("nic_vendor", device->vendor_id);
    note("nic_device", device->device_id);
    note("nic_version", device->device_version);
  }
  if (const fi_link_attr* const link = nic.link_attr) {
    if (link->speed > 0) facts.rate_gbps = static_cast<double>(link->speed) / 1e9;
    note("link_address", link->address);
    note("network_type", link->network_type);
  }
  if (nic.bus_attr == nullptr || nic.bus_attr->bus_type != FI_BUS_PCI) return;
  const fi_pci_attr& pci = nic.bus_attr->attr.pci;
  facts.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain_id, pci.bus_id,
                                  pci.device_id, pci.function_id);
  if (const auto function = pci_function_of("/sys/bus/pci/devices/" + facts.pci_address))
    add_pci_facts(*function, facts);
}

std::string mr_modes_of(const fi_info& info) {
  std::vector<std::string> modes;
  for (const auto& [mode, name] :
       {std::pair{FI_MR_LOCAL, "local"}, std::pair{FI_MR_VIRT_ADDR, "virt_addr"},
        std::pair{FI_MR_ALLOCATED, "allocated"}, std::pair{FI_MR_PROV_KEY, "prov_key"},
        std::pair{FI_MR_ENDPOINT, "endpoint"}}) {
    if (has_mr_mode(info, mode)) modes.emplace_back(name);
  }
  return modes.empty() ? "none" : join(modes, " ");
}

void add_domain_addresses(const PortSpec& spec, std::span<const Info> infos, PortOffer& offer) {
  for (const Info& info : infos) {
    const std::optional<Address> address = address_of_domain(*info);
    if (!address || contains(offer.addresses, address->gid, &Address::gid)) continue;
    const bool chosen = address->kind == AddressKind::libfabric
                            ? spec.networks.empty()
                            : spec.networks.leaves_out(*address) == nullptr;
    if (chosen) offer.addresses.push_back(*address);
    offer.has_unchosen_network = offer.has_unchosen_network || !chosen;
  }
  std::ranges::stable_sort(offer.addresses, {}, &Address::kind);
}

}  // namespace

std::string link_layer_of_domain(const std::string& provider, const std::string& device,
                                 const fi_info* info) {
  const Carrier carrier = rules_of(provider).carrier;
  if (carrier == Carrier::memory) return memory_layer;
  if (carrier == Carrier::sockets) return is_loopback(device) ? loopback_layer : "Ethernet";
  // Ports with IP addresses meet where routes join them, as on Ethernet.
  return info != nullptr && source_ip_of(*info) ? "Ethernet" : core_provider_of(provider);
}

std::optional<Address> address_of_domain(const fi_info& info) {
  const std::optional<IpAddress> ip = source_ip_of(info);
  const Carrier carrier = rules_of(info).carrier;
  if (!ip) {
    return Address{.kind = AddressKind::libfabric,
                   .gid = device_of(info),
                   .subnet = carrier == Carrier::memory ? place_of_domains(carrier) : "network",
                   .token = pairing_token(info, "")};
  }
  if (!is_ipv4(*ip) && is_link_local(*ip)) return std::nullopt;
  for (const Interface& interface : local_interfaces()) {
    const auto held = std::ranges::find(interface.addresses, *ip, &InterfaceAddress::address);
    if (held == interface.addresses.end() ||
        (carrier == Carrier::sockets && interface.name != device_of(info)))
      continue;
    return Address{
        .kind = is_ipv4(*ip) ? AddressKind::libfabric_ipv4 : AddressKind::libfabric_ipv6,
        .gid = format_address(*ip),
        .netdev = interface.name,
        .subnet = is_loopback(interface.name) ? place_of_domains(carrier) : held->subnet(),
        .mac = fmt::format("{:02x}", fmt::join(interface.mac, ":")),
        .token = pairing_token(info, interface.name)};
  }
  return std::nullopt;
}

Result<PortOffer> offer_of_domain(const PortSpec& spec, std::span<const Info> infos,
                                  Features features) {
  const bool on_sockets = rules_of(spec.provider).carrier == Carrier::sockets;
  const auto interface = on_sockets ? state_of_interface(spec.device) : std::nullopt;
  if (infos.empty() && !interface) {
    return Error{.message = fmt::format("libfabric's provider {} does not list the domain {}",
                                        spec.provider, spec.device)};
  }
  const fi_info* const best = infos.empty() ? nullptr : infos.front().get();
  const fi_link_attr* const link = link_of(best);
  const bool down =
      interface ? !interface->running : link != nullptr && link->state == FI_LINK_DOWN;
  PortOffer offer{.state = down ? "DOWN" : "ACTIVE"};
  if (best != nullptr) offer.limits = limits_of(*best, features);
  if (link != nullptr) offer.limits.mtu_bytes = static_cast<std::uint32_t>(link->mtu);
  if (interface) offer.limits.mtu_bytes = interface->mtu_bytes;
  add_domain_addresses(spec, infos, offer);
  if (down || !offer.addresses.empty() || offer.has_unchosen_network) return offer;
  return environment_error(
      fmt::format("libfabric has no usable IP address for {}", spec.device),
      "give the interface an IP address that is not link-local, and check that no FI_*_IFACE "
      "variable hides it");
}

DeviceInventory inventory_of_domain(const PortSpec& spec, const fi_info* info) {
  const ProviderRules& rules = rules_of(spec.provider);
  DeviceInventory facts{.driver = core_provider_of(spec.provider),
                        .link_layer = link_layer_of_domain(spec.provider, spec.device, info),
                        .software = rules.is_software(),
                        .facts = {{"libfabric", libfabric_version_text(libfabric().version)},
                                  {"api", libfabric_version_text(libfabric().api_version)}}};
  if (!libfabric().overridden.empty()) facts.facts["ignored_variables"] = libfabric().overridden;
  if (rules.is_software()) facts.facts["pins_memory"] = "no";
  if (rules.carrier == Carrier::sockets) {
    facts.netdev = spec.device;
    add_interface_facts(spec.device, facts);
  }
  if (info == nullptr) return facts;
  facts.provider = provider_of(*info);
  facts.facts["provider_version"] = libfabric_version_text(info->fabric_attr->prov_version);
  facts.facts["mr_mode"] = mr_modes_of(*info);
  if (rules.is_software()) return facts;
  set_if_told(facts.facts["fabric"], info->fabric_attr->name);
  if (info->nic != nullptr) add_nic_facts(*info->nic, facts);
  return facts;
}

}  // namespace pairqual
