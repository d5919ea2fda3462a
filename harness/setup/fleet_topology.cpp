#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/setup/compute_cards.hpp"
#include "harness/setup/steps.hpp"
#include "matrix/topology/link_layers.hpp"
#include "matrix/topology/rows_by_host.hpp"
#include "reports/input/columns.hpp"

namespace pairqual {
namespace {

// The file may describe a whole site, so only rows about the job's hosts count.
std::vector<std::string> listed_and_absent(const Fleet& fleet, std::span<const TopologyRow> rows) {
  const RowsByHost index{rows};
  std::vector<std::string> absent;
  for (const Host& host : fleet.hosts) {
    const auto own =
        transformed(index.about(host.name), [](const TopologyRow* row) { return *row; });
    for (const std::string& device : listed_but_not_among(host.survey.ports.ports, host.name, own))
      absent.push_back(host.name + "/" + device);
  }
  return absent;
}

// Only in a table, where it may be a typing mistake. The other files always list a whole site.
std::vector<std::size_t> lines_about_other_hosts(const Fleet& fleet,
                                                 std::span<const TopologyRow> rows) {
  const RowsByHost index{rows};
  std::set<const TopologyRow*> used;
  for (const Host& host : fleet.hosts) {
    for (const TopologyRow* row : index.about(host.name)) used.insert(row);
  }
  std::vector<std::size_t> lines;
  for (const TopologyRow& row : rows) {
    if (row.source == TopologySource::table && !used.contains(&row)) lines.push_back(row.line);
  }
  return lines;
}

// A file that gives no device a rail, or none a switch, leaves nothing out.
std::vector<std::string> lacking(std::span<const Placement> placements,
                                 std::string Placement::*value) {
  std::vector<std::string> devices;
  for (const Placement& placed : placements) {
    if ((placed.*value).empty()) devices.push_back(placed.device);
  }
  if (devices.size() == placements.size()) devices.clear();
  return devices;
}

// Slurm names hosts, and means their compute fabric. A switch would make a management port or a
// spare one fail, so a port that is down gets one only if its host has no better.
std::vector<bool> on_compute_fabric(const Fleet& fleet) {
  const std::string model = ComputeCards{fleet}.model_of_the_job();
  std::set<std::string> fabrics;
  for (const Device& device : fleet.devices) {
    const DeviceInventory& facts = device.described.inventory;
    if (device.usable() && model_of(facts) == model) fabrics.insert(facts.fabric);
  }
  const auto is_up_on_it = [&](const Device& device) {
    return device.usable() && fabrics.contains(device.described.inventory.fabric);
  };
  std::set<std::size_t> hosts_up;
  for (const Device& device : fleet.devices) {
    if (is_up_on_it(device)) hosts_up.insert(device.host);
  }
  return transformed(fleet.devices, [&](const Device& device) {
    return is_up_on_it(device) ||
           (!hosts_up.contains(device.host) && model_of(device.described.inventory) == model);
  });
}

// For each device, whether a file of that kind should have it.
std::vector<bool> within_reach_of(TopologySource source, const Fleet& fleet,
                                  std::span<const Placement> placements) {
  if (source == TopologySource::slurm) return on_compute_fabric(fleet);
  std::vector<bool> meant;
  for (const Device& device : fleet.devices) {
    const bool on_ethernet = covers(LinkLayer::ethernet, device.described.inventory.link_layer);
    meant.push_back(source == TopologySource::table || (device.usable() && !on_ethernet) ||
                    !placements[meant.size()].leaf_switch.empty());
  }
  return meant;
}

[[noreturn]] void refuse_foreign_topology(const Fleet& fleet, const TopologyRow& first,
                                          const std::string& path) {
  std::string listed = first.devices.full();
  std::string present = fleet.devices.front().name.full();
  if (first.source == TopologySource::ibnetdiscover) {
    listed = fmt::format("the GUID 0x{:016x}", first.guids.port);
    present += fmt::format(" (GUID {})", fleet.devices.front().described.inventory.guid);
  }
  throw InputError(fmt::format(
      "{} gives no device of this run a rail or a switch: line {} is about {}, and the run has {}",
      path, first.line, listed, present));
}

}  // namespace

std::vector<std::string> listed_but_not_among(std::span<const std::string> ports,
                                              const std::string& host,
                                              std::span<const TopologyRow> rows) {
  std::vector<std::string> absent;
  for (const TopologyRow& row : rows) {
    if (!row.is_about(host) || !row.lists_devices()) continue;
    const auto covered = [&](const std::string& port) {
      return row.covers(DeviceName::parse(fmt::format("{}/{}", host, port)));
    };
    if (std::ranges::none_of(ports, covered)) absent.push_back(row.devices.on_host());
  }
  return absent;
}

std::vector<std::string> apply_topology(Fleet& fleet, std::vector<TopologyRow>& rows,
                                        const std::string& path) {
  const TopologyRow first = rows.front();
  rows = identify_ports(rows, transformed(fleet.devices, [](const Device& device) {
                          DeviceInventory facts = device.described.inventory;
                          facts.name = device.name.full();
                          return facts;
                        }));
  std::vector<Placement> placements;
  try {
    placements = place_devices(rows, fleet.chosen_names());
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
  const auto unplaced = [](const Placement& placed) {
    return placed.rail.empty() && placed.leaf_switch.empty();
  };
  if (!placements.empty() && std::ranges::all_of(placements, unplaced))
    refuse_foreign_topology(fleet, first, path);
  const std::vector<bool> meant = within_reach_of(first.source, fleet, placements);
  std::vector<Placement> kept;
  for (std::size_t index = 0; index < placements.size(); ++index) {
    if (!meant[index]) continue;
    DeviceInventory& facts = fleet.devices[index].described.inventory;
    facts.rail = placements[index].rail;
    facts.leaf_switch = placements[index].leaf_switch;
    kept.push_back(placements[index]);
  }
  std::vector<std::string> warnings;
  const auto warn = [&](std::string_view problem, const std::vector<std::string>& devices) {
    if (!devices.empty())
      warnings.push_back(fmt::format("{} {}: {}", path, problem, short_list(devices)));
  };
  if (const auto lines = lines_about_other_hosts(fleet, rows); !lines.empty())
    warnings.push_back(fmt::format("{}: no host of this job fits {}", path, lines_phrase(lines)));
  warn("lists devices that are not there", listed_and_absent(fleet, rows));
  warn("gives no rail for these devices, so each one's name is used as its rail",
       lacking(kept, &Placement::rail));
  warn("gives no switch for these devices", lacking(kept, &Placement::leaf_switch));
  return warnings;
}

void take_over_topology(Fleet& fleet, std::span<const Inventory> earlier) {
  std::map<std::string, DeviceInventory*> by_name;
  for (Device& device : fleet.devices) by_name[device.name.full()] = &device.described.inventory;
  // The first inventory is the only one that is sure to list every planned device.
  for (const HostInventory& host :
       earlier.empty() ? std::span<const HostInventory>{} : earlier.front().hosts.get()) {
    for (const DeviceInventory& recorded : host.devices) {
      const auto found = by_name.find(recorded.name);
      if (found == by_name.end()) continue;
      found->second->rail = recorded.rail;
      found->second->leaf_switch = recorded.leaf_switch;
    }
  }
}

}  // namespace pairqual
