#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/setup/steps.hpp"
#include "reports/input/columns.hpp"

namespace pairqual {
namespace {

// The file may describe a whole site, so only rows about the job's hosts count.
std::vector<std::string> listed_and_absent(const Fleet& fleet, std::span<const TopologyRow> rows) {
  std::vector<std::string> absent;
  for (const Host& host : fleet.hosts) {
    for (const std::string& device : listed_but_not_among(host.survey.ports.ports, host.name, rows))
      absent.push_back(host.name + "/" + device);
  }
  return absent;
}

std::vector<std::size_t> lines_about_other_hosts(const Fleet& fleet,
                                                 std::span<const TopologyRow> rows) {
  std::vector<std::size_t> lines;
  for (const TopologyRow& row : rows) {
    if (std::ranges::none_of(fleet.hosts,
                             [&](const Host& host) { return row.is_about(host.name); }))
      lines.push_back(row.line);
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

std::vector<std::string> apply_topology(Fleet& fleet, std::span<const TopologyRow> rows,
                                        const std::string& path) {
  std::vector<Placement> placements;
  try {
    placements = place_devices(rows, fleet.chosen_names());
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
  const auto unplaced = [](const Placement& placed) {
    return placed.rail.empty() && placed.leaf_switch.empty();
  };
  if (!placements.empty() && std::ranges::all_of(placements, unplaced)) {
    throw InputError(fmt::format(
        "{} gives no device of this run a rail or a switch: line {} is about {}, and the run has "
        "{}",
        path, rows.front().line, rows.front().devices.full(), placements.front().device));
  }
  for (std::size_t index = 0; index < placements.size(); ++index) {
    DeviceInventory& facts = fleet.devices[index].described.inventory;
    facts.rail = placements[index].rail;
    facts.leaf_switch = placements[index].leaf_switch;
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
       lacking(placements, &Placement::rail));
  warn("gives no switch for these devices", lacking(placements, &Placement::leaf_switch));
  return warnings;
}

void take_over_topology(Fleet& fleet, std::span<const Inventory> earlier) {
  std::map<std::string, DeviceInventory*> by_name;
  for (Device& device : fleet.devices) by_name[device.name.full()] = &device.described.inventory;
  // The first inventory is the only one that is sure to list every planned device.
  for (const HostInventory& host :
       earlier.empty() ? std::span<const HostInventory>{} : earlier.front().hosts) {
    for (const DeviceInventory& recorded : host.devices) {
      const auto found = by_name.find(recorded.name);
      if (found == by_name.end()) continue;
      found->second->rail = recorded.rail;
      found->second->leaf_switch = recorded.leaf_switch;
    }
  }
}

}  // namespace pairqual
