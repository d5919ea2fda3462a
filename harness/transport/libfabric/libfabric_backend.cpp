#include "harness/transport/libfabric/libfabric_backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/system/interfaces.hpp"
#include "harness/transport/libfabric/domain_facts.hpp"
#include "harness/transport/libfabric/interface_facts.hpp"

namespace pairqual {
namespace {

constexpr auto libfabric_flags =
    names("--provider", "--subnet", "--interface", "--rate", "--memory");
constexpr auto libfabric_ignores =
    names("--gid-index", "--mtu", "--qp-timeout", "--retry-count", "--sl", "--tclass",
          "--pkey-index", "--no-relaxed-ordering");

std::string why_no_domains(const std::string& provider) {
  std::vector<std::string> others;
  if (const Result<std::vector<Info>> all = find_infos(""); all.ok()) {
    for (const Info& info : *all) add_once(others, core_provider_of(provider_of(*info)));
  }
  return fmt::format(
      "libfabric {} has no domain of the provider '{}' with reliable endpoints and RMA. {}. Check "
      "the card's driver, and that this is the libfabric of your site; with FI_LOG_LEVEL=info in "
      "the environment, it prints its reasons",
      libfabric_version_text(libfabric().version), provider,
      others.empty() ? "No other provider has one" : "These have one: " + join(others, ", "));
}

// libfabric hides an interface that is down, and one that has an address is meant to be up.
void add_interfaces_that_are_down(const std::string& provider, PortList& list) {
  for (const Interface& interface : local_interfaces()) {
    const InterfaceState state = state_of_interface(interface.name).value_or(InterfaceState{});
    if (!state.running && !state.loopback &&
        !std::ranges::all_of(interface.addresses, is_link_local, &InterfaceAddress::address))
      list.link_layers[interface.name] = link_layer_of_domain(provider, interface.name, nullptr);
  }
}

PortList list_domains(const PortQuery& query) {
  if (const Result<Libfabric>& loaded = load_libfabric(); !loaded.ok())
    return {.why_none = loaded.error().message + ". To use it, " + loaded.error().remedy};
  const Result<std::vector<Info>> infos = find_infos(query.provider);
  if (!infos.ok()) return {.why_none = infos.error().message};
  if (infos->empty()) return {.why_none = why_no_domains(query.provider)};
  PortList list;
  for (const Info& info : *infos) {
    if (!address_of_domain(*info)) continue;
    list.link_layers.try_emplace(
        device_of(*info), link_layer_of_domain(query.provider, device_of(*info), info.get()));
  }
  const bool on_sockets = rules_of(query.provider).carrier == Carrier::sockets;
  if (on_sockets) add_interfaces_that_are_down(query.provider, list);
  for (const auto& [name, layer] : list.link_layers) {
    list.ports.push_back(name);
    if (layer == loopback_layer || layer == memory_layer) {
      list.unlocked.push_back(name);
    } else if (on_sockets) {
      list.no_loopback.push_back(name);
    }
    if (layer == loopback_layer && list.link_layers.size() > 1 && !query.networks_chosen)
      list.not_for_data[name] = "the loopback interface, which is tested only if it is named";
  }
  std::ranges::sort(list.ports, natural_less);
  if (list.ports.empty()) list.why_none = "no domain has an IP address that is not link-local";
  return list;
}

std::vector<std::uint64_t> libfabric_addresses() {
  if (!load_libfabric().ok()) return {};
  return {reinterpret_cast<std::uintptr_t>(libfabric().getinfo)};
}

std::string what_a_pass_tests(std::span<const DeviceInventory> devices) {
  std::vector<std::string> providers;
  for (const DeviceInventory& device : devices) {
    if (device.provider != unknown_fact) add_once(providers, device.provider);
  }
  if (providers.empty()) return "libfabric, host memory";
  const auto stays_inside = [](const DeviceInventory& device) {
    return device.link_layer == loopback_layer || device.link_layer == memory_layer;
  };
  const bool on_sockets = rules_of(providers.front()).carrier == Carrier::sockets;
  const char* const how = std::ranges::all_of(devices, stays_inside) ? " inside one host (no NIC)"
                          : on_sockets ? " over kernel sockets (no RDMA)"
                                       : "";
  return fmt::format("libfabric {}{}, host memory", join(providers, " and "), how);
}

}  // namespace

constexpr Backend libfabric_backend{.name = "libfabric",
                                    .help = "the domains of a --provider",
                                    .tested = "libfabric, host memory",
                                    .own_flags = libfabric_flags,
                                    .ignored_flags = libfabric_ignores,
                                    .software_gbps = 5,
                                    .list_ports = list_domains,
                                    .driver_addresses = libfabric_addresses,
                                    .make_transport = make_libfabric_transport,
                                    .tested_with = what_a_pass_tests,
                                    .needed_flag = "--provider"};

}  // namespace pairqual
