// name_fabrics(). Two ports are on one fabric unless something proves that they are not, because a
// pair that is taken for two fabrics is never tested.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "harness/setup/compute_cards.hpp"
#include "harness/setup/steps.hpp"
#include "harness/system/routes.hpp"

namespace pairqual {
namespace {

using Ports = std::vector<Device*>;
using FabricsByName = std::map<std::string, Ports>;

const DeviceInventory& facts_in(const Device* device) {
  return device->described.inventory;
}

// Sets of ports that grow by being joined. Each is known by its first port.
class Unions {
 public:
  explicit Unions(std::size_t count) {
    while (first_.size() < count) first_.push_back(first_.size());
  }

  std::size_t first_of(std::size_t port) {
    while (first_[port] != port) port = first_[port] = first_[first_[port]];
    return port;
  }
  void join(std::size_t one, std::size_t other) {
    const std::size_t a = first_of(one);
    const std::size_t b = first_of(other);
    first_[std::max(a, b)] = std::min(a, b);
  }
  // With every other port that has the same key.
  void join_by(const std::string& key, std::size_t port) {
    join(port, by_key_.try_emplace(key, port).first->second);
  }

 private:
  std::vector<std::size_t> first_;
  std::map<std::string, std::size_t> by_key_;
};

// One subnet has one master subnet manager. But like cards in the same slot of two hosts are cabled
// for one purpose, so two managers there mean a fabric that has fallen apart.
FabricsByName by_subnet_manager(const Ports& ports) {
  Unions unions{ports.size()};
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const DeviceInventory& facts = facts_in(ports[index]);
    if (!facts.sm_lid) return {{"", ports}};
    unions.join_by(std::to_string(*facts.sm_lid), index);
    if (const std::string slot = slot_of(*ports[index]); !slot.empty()) unions.join_by(slot, index);
  }
  FabricsByName fabrics;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const DeviceInventory& first = facts_in(ports[unions.first_of(index)]);
    fabrics[fmt::format("SM LID {}", first.sm_lid.value_or(0))].push_back(ports[index]);
  }
  return fabrics;
}

// One subnet gives a LID to one port. That tells two models apart, but not the ports of one.
FabricsByName by_shared_lids(const Ports& ports) {
  std::map<std::string, Ports> by_model;
  for (Device* port : ports) by_model[model_of(facts_in(port))].push_back(port);
  std::vector<std::pair<std::string, Ports>> models{by_model.begin(), by_model.end()};
  std::ranges::stable_sort(models, std::greater{},
                           [](const auto& model) { return model.second.size(); });
  std::vector<std::pair<std::string, Ports>> fabrics;
  for (const auto& model : models) {
    const auto has_room = [&](const auto& fabric) {
      std::map<std::uint32_t, const Device*> holders;
      for (const Device* port : fabric.second) holders[facts_in(port).lid.value_or(0)] = port;
      return std::ranges::none_of(model.second, [&](const Device* port) {
        const auto holder = holders.find(facts_in(port).lid.value_or(0));
        return holder != holders.end() && have_one_lid(facts_in(holder->second), facts_in(port));
      });
    };
    const auto fabric = std::ranges::find_if(fabrics, has_room);
    if (fabric == fabrics.end()) {
      fabrics.push_back(model);
    } else {
      fabric->second.insert(fabric->second.end(), model.second.begin(), model.second.end());
    }
  }
  return {fabrics.begin(), fabrics.end()};
}

// A job's hosts are meant to meet. If the fabrics of their compute cards leave them in groups that
// share none, that is one fabric which has fallen apart.
FabricsByName with_hosts_together(FabricsByName fabrics, const ComputeCards& compute) {
  std::vector<std::string> names;
  Unions linked{fabrics.size()};
  for (const auto& [name, ports] : fabrics) {
    if (std::ranges::none_of(ports, [&](const Device* port) { return compute.has(*port); }))
      continue;
    for (const Device* port : ports) linked.join_by(port->name.host, names.size());
    names.push_back(name);
  }
  bool apart = false;
  for (std::size_t index = 0; index < names.size(); ++index)
    apart = apart || linked.first_of(index) != 0;
  for (std::size_t index = 1; apart && index < names.size(); ++index) {
    std::ranges::copy(fabrics.at(names[index]), std::back_inserter(fabrics.at(names.front())));
    fabrics.erase(names[index]);
  }
  return fabrics;
}

struct Reach {
  IpAddress address{};
  std::optional<std::vector<InterfaceAddress>> routes;

  explicit Reach(const Device& port)
      : address{parse_address(facts_in(&port).gid).value_or(IpAddress{})} {
    if (!port.described.routes) return;
    routes = transformed(*port.described.routes, [](const std::string& subnet) {
      return parse_subnet(subnet).value_or(InterfaceAddress{});
    });
  }
  [[nodiscard]] bool may_reach(const Reach& other) const {
    return !routes || is_in_any(*routes, other.address);
  }
};

// Subnets with no routes between them are separate. But between compute cards, a missing route is a
// fault. Sockets cannot even try without one, so there it is a fault only if it parts the hosts.
FabricsByName by_routes(const Ports& ports, const ComputeCards& compute) {
  const bool on_sockets = std::ranges::all_of(ports, [](const Device* port) {
    const DeviceInventory& facts = facts_in(port);
    return facts.software &&
           !is_gid(find_enum<AddressKind>(facts.gid_type).value_or(AddressKind{}));
  });
  Unions unions{ports.size()};
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const DeviceInventory& facts = facts_in(ports[index]);
    if (!on_sockets && compute.has(*ports[index])) unions.join_by("compute", index);
    for (const PortNetwork& network : facts.networks) {
      if (is_routable(network)) unions.join_by(network.subnet, index);
    }
  }
  const auto reach = transformed(ports, [](const Device* port) { return Reach{*port}; });
  for (std::size_t one = 0; one < ports.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      if (unions.first_of(one) != unions.first_of(other) && reach[one].may_reach(reach[other]) &&
          reach[other].may_reach(reach[one]))
        unions.join(one, other);
    }
  }
  FabricsByName fabrics;
  for (std::size_t index = 0; index < ports.size(); ++index)
    fabrics[facts_in(ports[unions.first_of(index)]).subnet].push_back(ports[index]);
  return on_sockets ? with_hosts_together(std::move(fabrics), compute) : fabrics;
}

// Adds to each port's fabric the word that tells it from the others, if there are others.
void add_words(const FabricsByName& fabrics) {
  if (fabrics.size() < 2) return;
  for (const auto& [word, ports] : fabrics) {
    for (Device* port : ports) port->described.inventory.fabric += " " + word;
  }
}

}  // namespace

bool is_routable(const PortNetwork& network) {
  return !stays_on_its_link(find_enum<AddressKind>(network.gid_type).value_or(AddressKind{}));
}

bool have_one_lid(const DeviceInventory& one, const DeviceInventory& other) {
  return one.lid.value_or(0) != 0 && one.lid == other.lid && one.guid != other.guid &&
         (one.physical_port.empty() || one.physical_port != other.physical_port);
}

void name_fabrics(Fleet& fleet) {
  FabricsByName switched;
  FabricsByName routed;
  for (Device& device : fleet.devices) {
    DeviceInventory& facts = device.described.inventory;
    if (!device.usable() || device.label) continue;
    if (covers(LinkLayer::ethernet, facts.link_layer)) {
      facts.fabric = facts.link_layer;
      // With only link-local addresses it may be on any of them.
      if (std::ranges::any_of(facts.networks, is_routable)) routed[facts.fabric].push_back(&device);
    } else {
      const bool stays_on_its_host = device.described.reaches.has_value();
      facts.fabric = facts.link_layer + " " + (stays_on_its_host ? device.name.host : facts.subnet);
      switched[facts.fabric].push_back(&device);
    }
  }
  const ComputeCards compute{fleet};
  for (const auto& entry : routed) add_words(by_routes(entry.second, compute));
  for (const auto& entry : switched) {
    const FabricsByName managed = with_hosts_together(by_subnet_manager(entry.second), compute);
    add_words(managed);
    for (const auto& part : managed)
      add_words(with_hosts_together(by_shared_lids(part.second), compute));
  }
}

}  // namespace pairqual
