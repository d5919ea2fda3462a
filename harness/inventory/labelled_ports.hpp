// What the labels of `exec` may name on this host. It comes from sysfs and needs no verbs library.
#pragma once

#include <filesystem>
#include <map>

#include "harness/transport/backend.hpp"
#include "matrix/records/inventory.hpp"

namespace pairqual {

struct LabelledPorts {
  PortList verbs;
  std::map<std::string, DeviceInventory> facts;  // of those ports
  std::map<std::string, std::string> addresses;  // by port, and by network interface

  void fields(auto& field) { BY_NAME(field, verbs, facts, addresses); }
};

// `root` holds sys/. A port's state is read only if it is wanted: that asks the card's firmware,
// which may be stuck, and most labels are not about these cards at all.
LabelledPorts find_labelled_ports(const std::filesystem::path& root, bool with_states);

}  // namespace pairqual
