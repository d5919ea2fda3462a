// What each host and device was when a run started. A fact that could not be read is "unknown".
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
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

// One port of one device.
struct DeviceInventory {
  std::string name;  // host/device[:port]
  std::string firmware = unknown_fact;
  std::string board = unknown_fact;
  std::string guid = unknown_fact;
  std::string pci_address = unknown_fact;
  std::string driver = unknown_fact;
  std::string driver_version = unknown_fact;
  std::string provider = unknown_fact;    // the user-space library that serves it
  std::string link_layer = unknown_fact;  // Ethernet, InfiniBand, iWARP or sim
  std::string port_state = unknown_fact;  // ACTIVE, DOWN, INIT...
  std::optional<double> rate_gbps;
  bool software = false;  // rxe, siw or sim: its nominal rate says nothing about its speed
  std::optional<PcieLink> pcie;
  std::optional<std::uint32_t> numa_node;
  std::optional<std::uint32_t> mtu_bytes;
  std::string netdev = unknown_fact;
  std::string gid = unknown_fact;  // its first choice; a pair may agree on another
  std::optional<std::uint32_t> gid_index;
  std::string gid_type = unknown_fact;
  std::string subnet = unknown_fact;  // of that GID: 192.0.2.0/24, or InfiniBand's subnet prefix
  std::optional<std::uint32_t> lid;
  std::vector<RejectedGid> rejected_gids;
  std::string rail;         // from --topology; empty if it gives none
  std::string leaf_switch;  // likewise

  void fields(auto& field) {
    field.required("name", name);
    BY_NAME(field, firmware, board, guid, pci_address, driver, driver_version, provider, link_layer,
            port_state, rate_gbps, software, pcie, numa_node, mtu_bytes, netdev, gid, gid_index,
            gid_type, subnet, lid, rejected_gids);
    field.unless_empty("rail", rail);
    field.unless_empty("switch", leaf_switch);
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
  std::vector<DeviceInventory> devices;

  void fields(auto& field) {
    field.required("name", name);
    BY_NAME(field, kernel, boot_id, os, versions, package_manager, packages, environment, devices);
  }
};

// Fewer devices on a host than --expect-devices, or fewer hosts than --expect-hosts.
struct MissingDevices {
  std::string host;  // empty if it is hosts that are missing
  std::uint64_t expected = 0;
  std::uint64_t found = 0;
  std::vector<std::string> missing;  // where similar hosts or the topology show it

  void fields(auto& field) {
    field.unless_empty("host", host);
    BY_NAME(field, expected, found, missing);
  }
};

struct Inventory {
  std::optional<Timestamp> time;
  std::vector<HostInventory> hosts;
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
