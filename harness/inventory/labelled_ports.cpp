#include "harness/inventory/labelled_ports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/interfaces.hpp"
#include "harness/system/proc_files.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

using SysfsPath = std::filesystem::path;

// IPv4 first. A link-local address is of no use without its interface.
std::string best_address_of(const Interface& interface) {
  for (const bool ipv4 : {true, false}) {
    for (const InterfaceAddress& entry : interface.addresses) {
      if (is_ipv4(entry.address) != ipv4 || is_link_local(entry.address)) continue;
      const std::string text = format_address(entry.address);
      return ipv4 ? text.substr(text.rfind(':') + 1) : text;
    }
  }
  return {};
}

// RoCE names it in the GID table, iWARP has its MAC there, and IPoIB is on the same PCI function.
const Interface* interface_of_port(const SysfsPath& device, const std::string& port,
                                   std::span<const Interface> interfaces) {
  const SysfsPath folder = device / "ports" / port;
  const auto named = read_first_line(folder / "gid_attrs/ndevs/0");
  const auto gid = parse_address(read_first_line(folder / "gids/0").value_or(""));
  const auto found = std::ranges::find_if(interfaces, [&](const Interface& interface) {
    if (named) return interface.name == named;
    const auto index = read_number(device / "device/net" / interface.name / "dev_port");
    if (index) return std::to_string(*index + 1) == port && !best_address_of(interface).empty();
    return gid && interface.mac != decltype(interface.mac){} &&
           std::equal(interface.mac.begin(), interface.mac.end(), gid->begin());
  });
  return found == interfaces.end() ? nullptr : &*found;
}

// Its own, or else that of a VLAN on it.
std::string address_on(const Interface& own, std::span<const Interface> interfaces) {
  std::string address = best_address_of(own);
  for (const Interface& vlan : interfaces) {
    if (address.empty() && vlan.vlan_on == own.index) address = best_address_of(vlan);
  }
  return address;
}

DeviceInventory sysfs_facts_of(const SysfsPath& device, const std::string& port, bool with_state) {
  const SysfsPath folder = device / "ports" / port;
  DeviceInventory facts;
  facts.firmware = read_first_line(device / "fw_ver").value_or(unknown_fact);
  facts.board = read_first_line(device / "board_id").value_or(unknown_fact);
  facts.link_layer = read_first_line(device / "node_type").value_or("").ends_with("RNIC")
                         ? "iWARP"
                         : read_first_line(folder / "link_layer").value_or(unknown_fact);
  // "4: ACTIVE"
  if (const auto state = with_state ? read_first_line(folder / "state") : std::nullopt)
    facts.port_state = trim(std::string_view{*state}.substr(state->find(':') + 1));
  return facts;
}

// For limits that depend on the rate. An Ethernet interface knows it better than some RDMA drivers.
void add_labelled_rate(const SysfsPath& root, const SysfsPath& folder, const Interface* interface,
                       DeviceInventory& facts) {
  facts.software = read_first_line(folder.parent_path().parent_path() / "parent").has_value();
  const bool infiniband = facts.link_layer == "InfiniBand";
  const auto megabits =
      interface == nullptr || infiniband
          ? std::nullopt
          : read_leading_number(root / "sys/class/net" / interface->name / "speed");
  facts.rate_gbps = megabits ? *megabits / 1000 : read_leading_number(folder / "rate");
  const std::string rate = read_first_line(folder / "rate").value_or("");  // 40 Gb/sec (4X QDR)
  if (const std::size_t open = rate.find('('); infiniband && open != std::string::npos)
    facts.link_mode = rate.substr(open + 1, rate.size() - open - 2);
}

std::vector<Interface> interfaces_if_listed() {
  try {
    return local_interfaces();
  } catch (const EnvironmentError&) {
    return {};  // only a command that asks for an address misses them, and then says so
  }
}

}  // namespace

LabelledPorts find_labelled_ports(const std::filesystem::path& root, bool with_states) {
  LabelledPorts found;
  const std::vector<Interface> interfaces = interfaces_if_listed();
  for (const Interface& interface : interfaces)
    found.addresses[interface.name] = best_address_of(interface);
  const SysfsPath devices = root / "sys/class/infiniband";
  for (const std::string& device : list_folder(devices)) {
    for (const std::string& port : list_folder(devices / device / "ports")) {
      const std::string name = DeviceName::parse(fmt::format("{}:{}", device, port)).on_host();
      DeviceInventory& facts = found.facts[name] =
          sysfs_facts_of(devices / device, port, with_states);
      found.verbs.ports.push_back(name);
      found.verbs.link_layers[name] = facts.link_layer;
      std::error_code unreadable;
      if (facts.link_layer == "Ethernet" &&
          !exists(devices / device / "ports" / port / "gids/0", unreadable) && !unreadable)
        found.verbs.not_for_data[name] = "a port with no addresses, such as a switch's representor";
      const Interface* const interface = interface_of_port(devices / device, port, interfaces);
      if (with_states) add_labelled_rate(root, devices / device / "ports" / port, interface, facts);
      found.addresses[name] = interface == nullptr ? "" : address_on(*interface, interfaces);
    }
  }
  if (found.verbs.ports.empty()) found.verbs.why_none = devices.string() + " lists none";
  return found;
}

}  // namespace pairqual
