#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"
#include "harness/transport/port.hpp"

namespace pairqual::doctor {
namespace {

// One fact that should be the same throughout a group.
struct Trait {
  Check check = Check::skew;
  std::string what;
  std::string group;  // "MT_0000000223 ports"
  std::string remedy;
  std::string fabric;  // empty if all fabrics should be alike

  bool operator<(const Trait& other) const {
    return std::tie(what, group, fabric) < std::tie(other.what, other.group, other.fabric);
  }
};

class Census {
 public:
  void add(Trait trait, const std::string& value, const std::string& holder) {
    if (value == unknown_fact) return;
    std::vector<std::string>& holders = traits_[std::move(trait)][value];
    // A bond gives a value for each member.
    if (holders.empty() || holders.back() != holder) holders.push_back(holder);
  }

  void name_odd_ones(Complaints& found) const {
    for (const auto& [trait, holders] : traits_) {
      if (holders.size() < 2) continue;
      auto ranked = transformed(holders, [](const auto& entry) { return &entry; });
      std::ranges::stable_sort(ranked, std::greater{},
                               [](const auto* entry) { return entry->second.size(); });
      // Where two values tie, neither is the usual one.
      const bool tie = ranked[0]->second.size() == ranked[1]->second.size();
      for (std::size_t place = tie ? 0 : 1; place < ranked.size(); ++place) {
        const auto& [other_value, others] = *ranked[place == 0 ? 1 : 0];
        found.push_back({Severity::warning, trait.check, ranked[place]->second,
                         fmt::format("{} is {}, but {} on {}", trait.what, ranked[place]->first,
                                     other_value, count_of(others.size(), "other " + trait.group)),
                         trait.remedy});
      }
    }
  }

 private:
  using Holders = std::map<std::string, std::vector<std::string>>;  // by value

  std::map<Trait, Holders> traits_;
};

void add_versions(const HostFacts& host, const DeviceInventory& device, Census& census) {
  census.add({Check::skew, "firmware", model_of(device) + " port",
              "install the same firmware version on all cards of this model"},
             device.firmware, device.name);
  // Without `health`, a part of the version is not known.
  if (!host.health && !device.parent_driver.empty()) return;
  std::string version = device.driver_version;
  if (const auto parent = host.parent_driver_version(device); parent && *parent != version) {
    version += fmt::format(" with {} {}", device.parent_driver, *parent);
  }
  census.add({Check::skew, "the driver", device.driver + " port",
              "install the same driver version on all hosts, and load it"},
             version, device.name);
}

void add_link(const HostFacts& host, const DeviceInventory& device, Census& census) {
  const auto add = [&](Check check, const char* what, const std::string& group, const char* remedy,
                       const std::string& value) {
    census.add({check, what, group, remedy, device.fabric}, value, device.name);
  };
  const std::string any = device.link_layer + " port";
  const std::string like = fmt::format("{} {} port", device.link_layer, model_of(device));
  const auto kind = find_enum<AddressKind>(device.gid_type);
  const bool has_gid = !kind || is_gid(*kind);
  if (device.mtu_bytes) {
    add(Check::mtu, "the MTU", any,
        !has_gid ? "give every port and switch port the same MTU"
                 : "a pair uses the smaller one; give every port and switch port the same MTU "
                   "(RoCE needs an interface MTU of 4200 for 4096)",
        std::to_string(*device.mtu_bytes));
  }
  add(Check::gid, has_gid ? "the GID" : "the address", any,
      !has_gid
          ? "give every interface an address of the same family"
          : "a pair needs the same kind at both ends, or it may use a link-local one; give every "
            "interface an address of the same family",
      device.gid_type);
  if (!has_gid && device.software) return;  // the kernel's sockets need no flow control
  // A network with no PFC or no ECN is a valid design, so only a difference counts.
  for (const FlowControl& flow : host.flow_control(device)) {
    add(Check::pfc, "PFC", like,
        "give the ports of one network the same PFC priorities as their switch ports",
        pfc_text(flow));
    add(Check::ecn, "ECN", like, "give the ports of one network the same ECN settings",
        ecn_text(flow));
  }
}

}  // namespace

void check_likeness(std::span<const HostFacts> hosts, Complaints& found) {
  Census census;
  for (const HostFacts& host : hosts) {
    const HostInventory& facts = host.inventory;
    if (facts.devices.empty()) continue;  // a login node need not be like the others
    for (const DeviceInventory& device : facts.devices) {
      add_versions(host, device, census);
      if (device.port_state == "ACTIVE") add_link(host, device, census);
    }
    std::map<std::string, std::string> versions = facts.versions;
    versions["kernel"] = facts.kernel;
    for (const auto& [name, version] : versions) {
      census.add({Check::skew, name, "host", "install the same version on all hosts"}, version,
                 facts.name);
    }
  }
  census.name_odd_ones(found);
}

}  // namespace pairqual::doctor
