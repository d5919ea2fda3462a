#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/doctor/checks.hpp"

namespace pairqual::doctor {
namespace {

// One fact that should be the same throughout a group.
struct Trait {
  Check check = Check::skew;
  std::string what;
  std::string group;  // "MT_0000000223 ports"
  std::string remedy;

  bool operator<(const Trait& other) const {
    return std::tie(what, group) < std::tie(other.what, other.group);
  }
};

class Census {
 public:
  void add(Trait trait, const std::string& value, const std::string& holder) {
    if (value != unknown_fact) traits_[std::move(trait)][value].push_back(holder);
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

void add_device(const DeviceInventory& device, Census& census) {
  const std::string model = (device.board == unknown_fact ? device.driver : device.board) + " port";
  census.add({Check::skew, "firmware", model,
              "install the same firmware version on all cards of this model"},
             device.firmware, device.name);
  census.add({Check::skew, "the driver", device.driver + " port",
              "install the same driver version on all hosts, and load it"},
             device.driver_version, device.name);
  if (device.port_state != "ACTIVE") return;
  const std::string fabric = device.link_layer + " port";
  if (device.mtu_bytes) {
    census.add(
        {Check::mtu, "the MTU", fabric,
         "a pair uses the smaller one; give every port and switch port the same MTU (RoCE needs "
         "an interface MTU of 4200 for 4096)"},
        std::to_string(*device.mtu_bytes), device.name);
  }
  census.add({Check::gid, "the GID", fabric,
              "a pair needs the same kind at both ends, or it may use a link-local one; give every "
              "interface an address of the same family"},
             device.gid_type, device.name);
  // Only the board says that two cards are one model, and so capable of one rate.
  if (device.rate_gbps && device.board != unknown_fact) {
    census.add({Check::rate, "the rate", device.link_layer + " " + model,
                "check the cable and the switch port's speed setting"},
               fmt::format("{:g} Gb/s", *device.rate_gbps), device.name);
  }
}

}  // namespace

void check_likeness(std::span<const HostFacts> hosts, Complaints& found) {
  Census census;
  for (const HostFacts& host : hosts) {
    const HostInventory& facts = host.inventory;
    if (facts.devices.empty()) continue;  // a login node need not be like the others
    for (const DeviceInventory& device : facts.devices) add_device(device, census);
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
