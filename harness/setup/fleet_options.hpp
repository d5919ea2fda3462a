// Which hosts and devices a command is about, and how their ranks look after them.
#pragma once

#include <optional>
#include <string>

#include "harness/setup/fleet.hpp"

namespace pairqual {

struct FleetOptions {
  std::string host_name;
  SurveyRequest survey;
  SupervisionSettings supervision;
  std::string devices;
  std::optional<DeviceMap> device_map;  // the device lists of a run are already translated by it
  GidChoices gids;
  std::string topology;                // a path, which only the conductor's host needs to have
  std::uint32_t expected_devices = 0;  // on each host
  std::uint32_t expected_hosts = 0;
  Seconds lock_timeout{300};

  // With no backend, devices are only labels for a user's command, and nothing is asked of them.
  [[nodiscard]] bool labels_only() const { return survey.backend.empty(); }
};

}  // namespace pairqual
