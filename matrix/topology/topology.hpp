// Where devices are cabled: on which rail, and to which leaf switch.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/inventory.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {

std::string host_of(const Placement& placed);
// A device that was given no rail shares one with the devices of the same name on other hosts.
std::string rail_of(const Placement& placed);

enum class TopologySource : std::uint8_t { table, slurm, ibnetdiscover };

// 0 for what is not known.
struct PortGuids {
  std::uint64_t node = 0;
  std::uint64_t port = 0;
  std::uint32_t port_number = 0;
};

// A row of --topology. Its host and its device may be patterns, and no host means every host.
struct TopologyRow {
  std::size_t line = 0;
  DeviceName devices;
  std::string rail;
  std::string leaf_switch;
  TopologySource source = TopologySource::table;
  PortGuids guids;

  [[nodiscard]] bool is_about(const std::string& host) const;
  [[nodiscard]] bool covers(const DeviceName& device) const;
  // With no wildcard, so that it is known which hosts should have which device.
  [[nodiscard]] bool lists_devices() const;
};

// Gives each row that has a device's GUID that device's name. Names go stale, so a row with another
// GUID keeps its switch only if it alone describes a device whose GUID is not known.
std::vector<TopologyRow> identify_ports(std::span<const TopologyRow> rows,
                                        std::span<const DeviceInventory> devices);

// One for each device. A row for one host goes first, then one that names the device, then one with
// a list of hosts. Throws InputError if rows of the same precedence disagree.
std::vector<Placement> place_devices(std::span<const TopologyRow> rows,
                                     std::span<const DeviceName> devices);

// Keeps each switch's devices together, and the switches of a rail.
void sort_by_switch(std::vector<Placement>& placements);

}  // namespace pairqual
