// Finds and opens devices of either backend.
#pragma once

#include <memory>

#include "harness/transport/transport.hpp"

namespace pairqual {

struct PortSpec {
  Backend backend = Backend::verbs;
  std::string device;
  std::uint32_t port = 1;
  std::optional<std::uint32_t> gid_index;
  std::optional<std::uint32_t> numa_node;  // once known

  void fields(auto& field) {
    field("backend", backend);
    field("device", device);
    field("port", port);
    field("gid_index", gid_index);
    field("numa_node", numa_node);
  }
};

// Touches no device until open() is called.
std::unique_ptr<Transport> make_transport(const PortSpec& spec);

struct PortList {
  std::vector<std::string> ports;  // device[:port], also those that sysfs shows and verbs does not
  std::string why_none;            // with what to try

  void fields(auto& field) {
    field("ports", ports);
    field("why_none", why_none);
  }
};

// Opens no device.
PortList list_ports(Backend backend, std::uint32_t sim_devices);

}  // namespace pairqual
