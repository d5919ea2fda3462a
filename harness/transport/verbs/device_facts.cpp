// describe_verbs_port(): a device's identity and versions, from verbs and sysfs.
#include <endian.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/system/pci.hpp"
#include "harness/system/proc_files.hpp"
#include "harness/transport/verbs/bond.hpp"
#include "harness/transport/verbs/gid_choice.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> link_target(const fs::path& link) {
  std::error_code error;
  const fs::path target = fs::canonical(link, error);
  return error ? std::nullopt : std::optional{target.filename().string()};
}

// The library that holds the context's own polling function, with its real, versioned file name.
std::string library_of(const ibv_context& context) {
  const auto code = reinterpret_cast<std::uintptr_t>(context.ops.poll_cq);
  for (const Mapping& mapping : mapped_libraries()) {
    if (mapping.holds(code)) return mapping.file.filename();
  }
  return unknown_fact;
}

// The module of the function that the device hangs off. For most cards that is the Ethernet driver.
std::string parent_module_of(const fs::path& device) {
  return link_target(device / "device/driver/module")
      .value_or(link_target(device / "device/driver").value_or(unknown_fact));
}

// In-tree modules declare no version: theirs is the kernel's. A vendor's own stack may declare its
// version only in the parent's module.
std::string driver_version_of(const DeviceInventory& facts) {
  const fs::path modules = "/sys/module";
  std::optional<std::string> version = read_first_line(modules / facts.driver / "version");
  const bool in_tree =
      try_read_file(modules / facts.driver / "taint").value_or("O").find('O') == std::string::npos;
  if (!version && !in_tree && !facts.parent_driver.empty())
    version = read_first_line(modules / facts.parent_driver / "version");
  return version.value_or(read_first_line("/proc/sys/kernel/osrelease").value_or(unknown_fact));
}

void add_driver(DeviceInventory& facts, const fs::path& device, const Provider& provider) {
  facts.software = provider.software;
  // A software device hangs off a network interface, whose own driver says nothing about it.
  const std::string parent = provider.software ? unknown_fact : parent_module_of(device);
  facts.driver = provider.driver.empty() ? parent : provider.driver;
  if (parent != facts.driver && parent != unknown_fact) facts.parent_driver = parent;
  facts.driver_version = driver_version_of(facts);
}

std::string guid_text(__be64 in_network_order) {
  const std::uint64_t guid = be64toh(in_network_order);
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", guid >> 48U, guid >> 32U & 0xffffU,
                     guid >> 16U & 0xffffU, guid & 0xffffU);
}

// A card with two PCI links shows each port twice. Its functions have one system image GUID, and
// those of one port have the same port name or LID.
std::string physical_port_of(const fs::path& function, const fs::path& port, __be64 card) {
  const fs::path physical = physical_function_of(function);
  const std::vector<std::string> interfaces = list_folder(physical / "net");
  std::string name;
  if (const auto lid = read_first_line(port / "lid"); lid && lid != "0x0" && lid != "0xffff") {
    name = "LID " + *lid;
  } else if (interfaces.size() == 1) {
    name = read_first_line(physical / "net" / interfaces[0] / "phys_port_name").value_or("");
  }
  if (card != 0 && !name.empty()) return guid_text(card) + " " + name;
  return fmt::format("{} port {}", physical.filename().string(), port.filename().string());
}

void add_rate(DeviceInventory& facts, const fs::path& port) {
  // Several Ethernet drivers report any rate above 40 Gb/s as 100, so the interface's is preferred.
  const auto megabits = read_leading_number(fs::path{"/sys/class/net"} / facts.netdev / "speed");
  facts.rate_gbps = megabits ? *megabits / 1000 : read_leading_number(port / "rate");
  facts.bond_members = bond_members(facts.netdev);
  if (facts.link_layer != "InfiniBand") return;
  const std::string rate = read_first_line(port / "rate").value_or("");  // 400 Gb/sec (4X NDR)
  if (const std::size_t open = rate.find('('); open != std::string::npos && rate.ends_with(')'))
    facts.link_mode = rate.substr(open + 1, rate.size() - open - 2);
}

}  // namespace

const Provider& provider_of(const ibv_context& context) {
  const std::string library = library_of(context);
  const Provider& named = provider_known_as(library.substr(3, library.find_first_of("-.") - 3));
  if (!named.name.empty()) return named;
  const fs::path device = context.device->ibdev_path;
  return provider_known_as(read_first_line(device / "parent") ? "rxe" : parent_module_of(device));
}

std::string interface_of(const fs::path& port) {
  if (const auto named = read_first_line(port / "gid_attrs/ndevs/0")) return *named;
  const auto gid = parse_address(read_first_line(port / "gids/0").value_or(""));
  return interface_with_mac_of(gid.value_or(IpAddress{}), local_interfaces())
      .value_or(unknown_fact);
}

fs::path port_folder(const ibv_context& context, const PortSpec& spec) {
  return fs::path{context.device->ibdev_path} / "ports" / std::to_string(spec.port);
}

Result<DeviceInventory> describe_verbs_port(ibv_context* context, const PortSpec& spec) {
  ibv_device_attr attributes{};
  if (const int error = ibv_query_device(context, &attributes)) {
    return call_failed("ibv_query_device", error);
  }
  const fs::path device = context->device->ibdev_path;
  const fs::path port = port_folder(*context, spec);
  DeviceInventory facts;
  // Verbs makes up "0.0.0" for a device that has no firmware version.
  facts.firmware = read_first_line(device / "fw_ver").value_or(unknown_fact);
  facts.board = read_first_line(device / "board_id").value_or(unknown_fact);
  if (attributes.node_guid != 0) facts.guid = guid_text(attributes.node_guid);
  facts.link_layer = context->device->transport_type == IBV_TRANSPORT_IWARP
                         ? "iWARP"
                         : read_first_line(port / "link_layer").value_or(unknown_fact);
  facts.provider = library_of(*context);
  add_driver(facts, device, provider_of(*context));
  if (const auto function = facts.software ? std::nullopt : pci_function_of(device / "device")) {
    add_pci_facts(*function, facts);
    facts.physical_port = physical_port_of(*function, port, attributes.sys_image_guid);
  }
  facts.netdev = interface_of(port);
  add_rate(facts, port);
  return facts;
}

}  // namespace pairqual
