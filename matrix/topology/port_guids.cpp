// identify_ports(): from the GUIDs that ibnetdiscover gives to the devices of a run.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {
namespace {

// The last 64 bits of a GUID or a GID, as the inventory writes them. 0 if they are not known.
std::uint64_t last_guid_in(std::string_view text) {
  const std::vector<std::string> groups = split(text, ':');
  if (groups.size() < 4) return 0;
  std::uint64_t guid = 0;
  bool shortened = false;  // by "::", which can reach into a GUID that starts with zeros
  for (std::size_t place = 0; place < 4 && !shortened; ++place) {
    const std::string& group = groups[groups.size() - 1 - place];
    shortened = group.empty() && place > 0;
    guid |= (to_number(group, 16).value_or(0) & 0xffffU) << 16 * place;
  }
  return guid;
}

using ByGuid = std::map<std::pair<std::uint64_t, std::uint32_t>, DeviceName>;

// Keyed with the port's number. Many cards give their only port the card's own GUID.
ByGuid ports_by_guid(std::span<const DeviceInventory> devices) {
  ByGuid ports;
  for (const DeviceInventory& device : devices) {
    const DeviceName name = DeviceName::parse(device.name);
    const bool gid_has_guid = device.link_layer == "InfiniBand";
    for (const std::uint64_t guid :
         {last_guid_in(device.guid), gid_has_guid ? last_guid_in(device.gid) : 0}) {
      if (guid != 0) ports.emplace(std::pair{guid, name.port}, name);
    }
  }
  return ports;
}

}  // namespace

std::vector<TopologyRow> identify_ports(std::span<const TopologyRow> rows,
                                        std::span<const DeviceInventory> devices) {
  const ByGuid known = ports_by_guid(devices);
  const auto key_of = [](const DeviceName& name) {
    return DeviceName{short_host_name(name.host), name.device, name.port};
  };
  std::set<DeviceName> have_guids;
  for (const auto& entry : known) have_guids.insert(key_of(entry.second));
  std::map<DeviceName, std::set<std::uint64_t>> described_so;
  for (const TopologyRow& row : rows) described_so[key_of(row.devices)].insert(row.guids.port);

  std::vector<TopologyRow> identified;
  for (TopologyRow row : rows) {
    auto port = known.find({row.guids.port, row.guids.port_number});
    if (port == known.end()) port = known.find({row.guids.node, row.guids.port_number});
    if (port != known.end()) {
      row.devices = port->second;
    } else if (row.source == TopologySource::ibnetdiscover) {
      if (row.devices.host.empty()) continue;
      const DeviceName key = key_of(row.devices);
      if (key.device == "*" || have_guids.contains(key) || described_so.at(key).size() > 1)
        row.leaf_switch.clear();
    }
    identified.push_back(std::move(row));
  }
  return identified;
}

}  // namespace pairqual
