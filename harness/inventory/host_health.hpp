// The limits, network settings and counters that only `doctor` asks a host for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "harness/inventory/flow_control.hpp"
#include "harness/inventory/gpu_access.hpp"
#include "harness/inventory/health_request.hpp"

namespace pairqual {

// An interface that has an IPv4 address, with the settings in force for it.
struct Ipv4Interface {
  std::string name;
  std::vector<std::string> subnets;
  std::string vrf;  // empty outside any
  std::uint64_t arp_ignore = 0;
  std::uint64_t arp_filter = 0;
  std::uint64_t accept_local = 0;
  std::uint64_t rp_filter = 0;

  void fields(auto& field) {
    BY_NAME(field, name, subnets);
    field.unless_empty("vrf", vrf);
    BY_NAME(field, arp_ignore, arp_filter, accept_local, rp_filter);
  }
};

struct PortCounters {
  std::map<std::string, std::uint64_t> values;
  std::string unread;  // why there are none, if reading them failed

  void fields(auto& field) {
    field("values", values);
    field.unless_empty("unread", unread);
  }
};

struct HostHealth {
  std::optional<std::uint64_t> memlock_bytes;  // the hard limit; absent where none binds
  std::vector<Ipv4Interface> interfaces;
  std::map<std::string, PortCounters> counters;                  // by device[:port]
  std::map<std::string, std::vector<FlowControl>> flow_control;  // by a port's interface
  std::map<std::string, PciPath> pci_paths;                   // by the address of a card or a GPU
  std::optional<PeerMemory> peer_memory;                      // only if a GPU is near a port
  std::map<std::string, std::string> parent_driver_versions;  // of the modules that declare one

  void fields(auto& field) {
    BY_NAME(field, memlock_bytes, interfaces, counters, peer_memory);
    field.unless_empty("flow_control", flow_control);
    field.unless_empty("pci_paths", pci_paths);
    field.unless_empty("parent_driver_versions", parent_driver_versions);
  }
};

// `root` holds proc/ and sys/. Each port's counters are read by a process of its own: the read goes
// to the firmware, and a process that is stuck there cannot even be killed.
HostHealth read_host_health(const std::string& root, const HealthRequest& request);

}  // namespace pairqual
