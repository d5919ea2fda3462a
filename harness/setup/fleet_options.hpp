// Which hosts and devices a command is about, and how their ranks look after them.
#pragma once

#include <optional>
#include <string>

#include "harness/setup/fleet.hpp"
#include "matrix/topology/link_layers.hpp"

namespace pairqual {

// --expect-devices: how many each host must have.
struct ExpectedDevices {
  std::optional<LinkLayer> link_layer;  // absent: every port counts, whatever it is for
  std::uint32_t count = 0;
};

struct FleetOptions {
  std::string host_name;
  SurveyRequest survey;
  SupervisionSettings supervision;
  std::string devices;
  std::optional<DeviceMap> device_map;  // the device lists of a run are already translated by it
  std::optional<LinkLayer> link_layer;
  std::optional<double> rate_gbps;
  NetworkChoice networks;
  GidChoices gids;
  std::vector<std::string> memories;  // the values of --memory, without `host`
  std::string topology;               // a path, which only the conductor's host needs to have
  std::vector<ExpectedDevices> expected_devices;
  bool expects_up = false;
  std::uint32_t expected_hosts = 0;
  Seconds lock_timeout{300};
  bool verbs_labels = false;     // the labels of `exec` name verbs devices
  bool needs_addresses = false;  // its command asks for them

  [[nodiscard]] bool filters_ports() const { return link_layer || rate_gbps || !networks.empty(); }
  // With no backend, devices are only labels for a user's command, and nothing is asked of them.
  [[nodiscard]] bool labels_only() const { return survey.backend.empty(); }
  // As its backend says.
  [[nodiscard]] bool devices_are_cards() const;
  [[nodiscard]] bool needs_locks() const;
  [[nodiscard]] const char* device_noun() const {
    return devices_are_cards() ? "card" : "RDMA device";
  }
};

}  // namespace pairqual
