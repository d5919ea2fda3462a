#include "harness/setup/known_devices.hpp"

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/setup/steps.hpp"

namespace pairqual {

std::vector<DeviceName> choose_with_known(Fleet& fleet, const FleetOptions& options,
                                          const PairRequest& pairs, const KnownDevices& known) {
  const std::size_t hosts = fleet.hosts.size();
  fleet.hosts.insert(fleet.hosts.end(), known.lost_hosts.begin(), known.lost_hosts.end());
  std::set<DeviceName> gone;
  for (const auto& entry : known.guids) {
    const DeviceName name = DeviceName::parse(entry.first);
    const auto host = std::ranges::find(fleet.hosts, name.host, &Host::name);
    if (fleet.free_labels || host == fleet.hosts.end()) continue;
    std::vector<std::string>& ports = host->survey.ports.ports;
    if (contains(ports, name.on_host())) continue;
    ports.insert(std::ranges::lower_bound(ports, name.on_host(), natural_less), name.on_host());
    gone.insert(name);
  }
  choose_devices(fleet, options, pairs);
  fleet.hosts.resize(hosts);
  for (const DeviceName& name : gone) {
    const auto host = std::ranges::find(fleet.hosts, name.host, &Host::name);
    if (host == fleet.hosts.end()) continue;
    std::erase(host->survey.ports.ports, name.on_host());
    std::erase(host->selected, name.on_host());
  }
  std::vector<DeviceName> absent;
  std::erase_if(fleet.devices, [&](const Device& device) {
    const bool is_absent =
        gone.contains(device.name) || contains(known.lost_hosts, device.name.host, &Host::name);
    if (is_absent) absent.push_back(device.name);
    return is_absent;
  });
  for (Device& device : fleet.devices) device.by_name |= known.guids.contains(device.name.full());
  return absent;
}

std::optional<DeviceProblem> why_absent(const DeviceName& device, const Fleet& fleet,
                                        const KnownDevices& known) {
  if (contains(known.lost_hosts, device.host, &Host::name))
    return DeviceProblem{.reason = "its host stopped answering"};
  const std::string& guid = known.guids.at(device.full());
  const auto is_its_new_name = [&](const Device& other) {
    const auto before = known.guids.find(other.name.full());
    return other.described.inventory.guid == guid && other.name.port == device.port &&
           (before == known.guids.end() || before->second != guid);
  };
  if (guid != unknown_fact && std::ranges::any_of(fleet.devices, is_its_new_name))
    return std::nullopt;
  return DeviceProblem{Outcome::error, "the device was tested before, and is no longer there",
                       "read its host's kernel log, and look for the card with lspci. If it was "
                       "removed on purpose, start the watcher again with --since"};
}

}  // namespace pairqual
