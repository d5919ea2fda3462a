// describe_verbs_port(): a device's identity and versions, from verbs and sysfs.
#include <endian.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/files.hpp"
#include "harness/system/proc_files.hpp"
#include "harness/transport/verbs/steps.hpp"

namespace pairqual {
namespace {

namespace fs = std::filesystem;

// The number that a value such as "16.0 GT/s PCIe" starts with, if it is above 0.
std::optional<double> leading_number(const fs::path& file) {
  const double number = std::strtod(read_first_line(file).value_or("").c_str(), nullptr);
  return number > 0 ? std::optional{number} : std::nullopt;
}

std::optional<std::string> link_target(const fs::path& link) {
  std::error_code error;
  const fs::path target = fs::canonical(link, error);
  return error ? std::nullopt : std::optional{target.filename().string()};
}

std::optional<PcieLink> pcie_link(const fs::path& pci) {
  const auto speed = leading_number(pci / "current_link_speed");
  const auto width = leading_number(pci / "current_link_width");
  if (!speed || !width) return std::nullopt;
  return PcieLink{*speed, static_cast<std::uint32_t>(*width),
                  leading_number(pci / "max_link_speed").value_or(0),
                  static_cast<std::uint32_t>(leading_number(pci / "max_link_width").value_or(0))};
}

// The library that holds the context's own polling function, with its real, versioned file name.
std::string provider_of(const ibv_context& context) {
  const auto code = reinterpret_cast<std::uintptr_t>(context.ops.poll_cq);
  for (const Mapping& mapping : mapped_libraries()) {
    if (mapping.holds(code)) return mapping.file.filename();
  }
  return unknown_fact;
}

void add_driver(DeviceInventory& facts, const fs::path& device) {
  // Software devices hang off a network interface, whose own driver says nothing about them.
  facts.software = read_first_line(device / "parent").has_value();
  if (facts.software) {
    const bool siw = facts.link_layer == "iWARP";
    facts.driver = siw ? "siw" : "rdma_rxe";
  } else {
    facts.driver = link_target(device / "device/driver/module")
                       .value_or(link_target(device / "device/driver").value_or(unknown_fact));
  }
  // In-tree modules declare no version: theirs is the kernel's.
  facts.driver_version =
      read_first_line(fs::path{"/sys/module"} / facts.driver / "version")
          .value_or(read_first_line("/proc/sys/kernel/osrelease").value_or(unknown_fact));
}

void add_bus(DeviceInventory& facts, const fs::path& pci) {
  if (link_target(pci / "subsystem") != "pci") return;
  facts.pci_address = link_target(pci).value_or(unknown_fact);
  facts.pcie = pcie_link(pci);
  if (const auto node = read_number(pci / "numa_node")) {
    facts.numa_node = static_cast<std::uint32_t>(*node);
  }
}

}  // namespace

Result<DeviceInventory> describe_verbs_port(ibv_context* context, const PortSpec& spec) {
  ibv_device_attr attributes{};
  if (const int error = ibv_query_device(context, &attributes)) {
    return call_failed("ibv_query_device", error);
  }
  const fs::path device = context->device->ibdev_path;
  const fs::path port = device / "ports" / std::to_string(spec.port);
  DeviceInventory facts;
  // Verbs makes up "0.0.0" for a device that has no firmware version.
  facts.firmware = read_first_line(device / "fw_ver").value_or(unknown_fact);
  facts.board = read_first_line(device / "board_id").value_or(unknown_fact);
  if (const std::uint64_t guid = be64toh(attributes.node_guid); guid != 0) {
    facts.guid = fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", guid >> 48U, guid >> 32U & 0xffffU,
                             guid >> 16U & 0xffffU, guid & 0xffffU);
  }
  facts.link_layer = context->device->transport_type == IBV_TRANSPORT_IWARP
                         ? "iWARP"
                         : read_first_line(port / "link_layer").value_or(unknown_fact);
  facts.provider = provider_of(*context);
  add_driver(facts, device);
  if (!facts.software) add_bus(facts, device / "device");
  facts.netdev = read_first_line(port / "gid_attrs/ndevs/0").value_or(unknown_fact);
  // Several Ethernet drivers report any rate above 40 Gb/s as 100, so the interface's is preferred.
  const auto megabits = leading_number(fs::path{"/sys/class/net"} / facts.netdev / "speed");
  facts.rate_gbps = megabits ? *megabits / 1000 : leading_number(port / "rate");
  return facts;
}

}  // namespace pairqual
