// What each host and device was when a run started. A fact that could not be read is "unknown".
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/shared_list.hpp"
#include "base/units.hpp"

namespace pairqual {

inline constexpr const char* unknown_fact = "unknown";

struct RejectedGid {
  std::uint32_t index = 0;
  std::string gid;
  std::string reason;

  void fields(auto& field) { BY_NAME(field, index, gid, reason); }
};

struct PcieLink {
  double speed_gts = 0;
  std::uint32_t width = 0;
  double max_speed_gts = 0;
  std::uint32_t max_width = 0;

  void fields(auto& field) { BY_NAME(field, speed_gts, width, max_speed_gts, max_width); }
};

// What a PCIe link can carry, after its line code.
double pcie_gbps(double speed_gts, std::uint32_t width);

// A link between a card and the processor, above the card's own.
struct UpstreamLink {
  std::string pci_address;  // of its lower end, such as a switch's upstream port
  PcieLink link;            // its maximums are what both of its ends support

  void fields(auto& field) { BY_NAME(field, pci_address, link); }
};

struct BondMember {
  std::string netdev;
  bool up = false;
  std::optional<double> rate_gbps;

  void fields(auto& field) { BY_NAME(field, netdev, up, rate_gbps); }
};

// An entry of a port's P_Key table.
struct PartitionKey {
  std::uint16_t index = 0;
  std::uint16_t key = 0;

  [[nodiscard]] std::uint16_t partition() const { return key & 0x7fffU; }
  // Two limited members of a partition cannot talk to each other.
  [[nodiscard]] bool full_member() const { return key != partition(); }
  [[nodiscard]] bool reaches(const PartitionKey& other) const {
    return partition() == other.partition() && (full_member() || other.full_member());
  }
  [[nodiscard]] std::string text() const;  // "0x8012"

  void fields(auto& field) { BY_NAME(field, index, key); }
  bool operator==(const PartitionKey&) const = default;
};

// An address that a port can use.
struct PortNetwork {
  std::uint32_t gid_index = 0;
  std::string gid_type;
  std::string subnet;
  std::string netdev;

  void fields(auto& field) {
    BY_NAME(field, gid_index, gid_type, subnet);
    field.unless_empty("netdev", netdev);
  }
};

// What lies between a NIC and a GPU. The nearest first.
enum class GpuVia : std::uint8_t { pcie_switch, processor, two_processors, unknown };
constexpr auto names_of(GpuVia) {
  return names("pcie-switch", "processor", "two-processors", "unknown");
}

// A GPU that holds a NIC's buffers, and the way between the two.
struct GpuPath {
  std::string pci_address;
  std::uint32_t number = 0;  // its place by PCI address on its host
  GpuVia via = GpuVia::unknown;
  std::vector<std::string> bridges;  // from the NIC to the GPU
  // Those of them that ACS makes send such traffic to the processor. Absent if it was unreadable.
  std::optional<std::vector<std::string>> acs_redirects;
  std::string iommu;  // the type of the NIC's group, or "none"; empty if it is not known
  std::optional<std::vector<std::string>> peer_memory;  // the modules that are loaded

  void fields(auto& field) {
    BY_NAME(field, pci_address, number, via, bridges, acs_redirects, peer_memory);
    field.unless_empty("iommu", iommu);
  }
};

// One port of one device.
struct DeviceInventory {
  std::string name;  // host/device[:port]
  std::string firmware = unknown_fact;
  std::string board = unknown_fact;
  std::string guid = unknown_fact;
  std::string pci_address = unknown_fact;
  std::string pci_id;                 // vendor and device: 15b3:1021
  std::string driver = unknown_fact;  // the RDMA module
  std::string driver_version = unknown_fact;
  std::string parent_driver;            // the module that owns its PCI function, if that is another
  std::string provider = unknown_fact;  // the user-space library that serves it
  std::string link_layer = unknown_fact;  // Ethernet, InfiniBand, iWARP or sim
  std::string port_state = unknown_fact;  // ACTIVE, DOWN, INIT...
  std::optional<double> rate_gbps;        // as it trained; for a bond, of the members that can send
  std::string link_mode;                  // InfiniBand's width and speed: "4X NDR"
  std::vector<BondMember> bond_members;
  bool software = false;  // rxe, siw or sim: its nominal rate says nothing about its speed
  std::optional<PcieLink> pcie;
  std::optional<UpstreamLink> pcie_upstream;  // the slowest, if it is slower than `pcie`
  std::optional<std::uint32_t> numa_node;
  std::string near_cpus;                // "0-55,112-167"
  std::string nearest_gpu;              // its PCI address
  std::map<std::string, GpuPath> gpus;  // by each value of --memory that is not `host`
  // Equal for functions that share one port of a card. They meet on the chip, and use no cable.
  std::string physical_port;
  std::optional<std::uint32_t> mtu_bytes;
  std::string netdev = unknown_fact;
  std::string gid = unknown_fact;  // its first choice; a pair may agree on another
  std::optional<std::uint32_t> gid_index;
  std::string gid_type = unknown_fact;
  std::string subnet = unknown_fact;  // of that GID: 192.0.2.0/24, or InfiniBand's subnet prefix
  std::optional<std::uint32_t> lid;
  std::optional<std::uint32_t> sm_lid;
  std::string mac;
  std::vector<PartitionKey> pkeys;    // those that are set
  std::vector<PortNetwork> networks;  // best first
  std::vector<RejectedGid> rejected_gids;
  // The same for the ports of a run that may meet. Empty for one that is not active.
  std::string fabric;
  std::string rail;                          // from --topology; empty if it gives none
  std::string leaf_switch;                   // likewise
  std::map<std::string, std::string> facts;  // its backend's own, by name

  void fields(auto& field) {
    field.required("name", name);
    BY_NAME(field, firmware, board, guid, pci_address, driver, driver_version, provider, link_layer,
            port_state, rate_gbps, software, pcie, numa_node, mtu_bytes, netdev, gid, gid_index,
            gid_type, subnet, lid, rejected_gids);
    BY_NAME(field, pcie_upstream, sm_lid);
    field.unless_empty("facts", facts);
    field.unless_empty("pci_id", pci_id);
    field.unless_empty("parent_driver", parent_driver);
    field.unless_empty("link_mode", link_mode);
    field.unless_empty("bond_members", bond_members);
    field.unless_empty("near_cpus", near_cpus);
    field.unless_empty("nearest_gpu", nearest_gpu);
    field.unless_empty("gpus", gpus);
    field.unless_empty("physical_port", physical_port);
    field.unless_empty("mac", mac);
    field.unless_empty("pkeys", pkeys);
    field.unless_empty("networks", networks);
    field.unless_empty("fabric", fabric);
    field.unless_empty("rail", rail);
    field.unless_empty("switch", leaf_switch);
  }
};

// What cards of one model have in common: the board, or else the driver and the PCI id.
std::string model_of(const DeviceInventory& device);

// A port that a run does not test and does not miss, such as a function that manages NVSwitches.
struct LeftOutPort {
  std::string name;
  std::string reason;
  std::string link_layer;  // only if it counts for --expect-devices

  void fields(auto& field) {
    BY_NAME(field, name, reason);
    field.unless_empty("link_layer", link_layer);
  }
};

// The recorded variables that change what the verbs libraries do.
inline constexpr auto driver_variables =
    names("RDMAV_DRIVERS", "RDMAV_FORK_SAFE", "RDMAV_HUGEPAGES_SAFE",
          "RDMAV_ALLOW_DISASSOC_DESTROY", "MLX5_CQE_SIZE", "MLX5_SCATTER_TO_CQE", "MLX5_SHUT_UP_BF",
          "MLX5_SINGLE_THREADED", "MLX5_FREEZE_ON_ERROR_CQE");

struct HostInventory {
  std::string name;
  std::string kernel = unknown_fact;
  std::string boot_id = unknown_fact;
  std::string os = unknown_fact;
  // By component: pairqual, pairqual_commit, rdma_core, mpi, and whatever else the host has.
  std::map<std::string, std::string> versions;
  std::string package_manager = unknown_fact;
  std::map<std::string, std::string> packages;     // the installed RDMA and MPI ones
  std::map<std::string, std::string> environment;  // an allow-list of variables
  std::optional<std::uint32_t> cpus;               // that its workers may use
  std::vector<DeviceInventory> devices;
  std::vector<LeftOutPort> left_out;

  void fields(auto& field) {
    field.required("name", name);
    BY_NAME(field, kernel, boot_id, os, versions, package_manager, packages, environment, cpus,
            devices);
    field.unless_empty("left_out", left_out);
  }
};

// Fewer devices on a host than --expect-devices, or fewer hosts than --expect-hosts.
struct MissingDevices {
  std::string host;  // empty if it is hosts that are missing
  std::uint64_t expected = 0;
  std::uint64_t found = 0;
  std::vector<std::string> missing;  // where similar hosts or the topology show it
  std::string link_layer;            // if only devices of that kind are counted

  void fields(auto& field) {
    field.unless_empty("host", host);
    field.unless_empty("link_layer", link_layer);
    BY_NAME(field, expected, found, missing);
  }
};

struct Inventory {
  std::optional<Timestamp> time;
  SharedList<HostInventory> hosts;  // in a history, with the other runs that list the same
  std::vector<MissingDevices> missing_devices;

  void fields(auto& field) {
    BY_NAME(field, time, hosts);
    field.unless_empty("shortfalls", missing_devices);
  }
};

// A boot or version fact that took another value.
struct FactChange {
  std::string subject;  // a host or a device; empty for imported results that name no host
  std::string what;     // boot_id, kernel, firmware, hcomm...
  std::string before;
  std::string after;

  void fields(auto& field) { BY_NAME(field, subject, what, before, after); }
  bool operator==(const FactChange&) const = default;
};

using Facts = std::map<std::string, std::string>;
// The boot and the versions.
Facts facts_of(const HostInventory& host);
Facts facts_of(const DeviceInventory& device);
// A fact that one side lacks has the value `missing` there.
void compare_facts(const std::string& subject, Facts before, Facts after, const char* missing,
                   std::vector<FactChange>& changes);

// The boot and version facts that differ, for the hosts and devices that both inventories hold.
std::vector<FactChange> inventory_changes(const Inventory& before, const Inventory& after);

// Where a device is cabled.
struct Placement {
  std::string device;
  std::string rail;         // empty if it is not known
  std::string leaf_switch;  // likewise

  void fields(auto& field) {
    field("device", device);
    field.unless_empty("rail", rail);
    field.unless_empty("switch", leaf_switch);
  }
};

}  // namespace pairqual
