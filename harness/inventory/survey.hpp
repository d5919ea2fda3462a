// What a host has: its versions, its memory and the names of its ports. No device is opened.
#pragma once

#include "harness/transport/backend.hpp"

namespace pairqual {

struct SurveyRequest {
  Backend backend = Backend::verbs;
  std::uint32_t sim_devices = 4;

  void fields(auto& field) {
    field("backend", backend);
    field("sim_devices", sim_devices);
  }
};

struct HostSurvey {
  HostInventory host;  // with no name and no devices yet
  PortList ports;
  std::optional<std::uint64_t> available_memory_bytes;

  void fields(auto& field) {
    field("host", host);
    field("ports", ports);
    field("available_memory_bytes", available_memory_bytes);
  }
};

// A bad driver can hang even this, so it runs in a child process under a deadline.
HostSurvey survey_host(const SurveyRequest& request);

}  // namespace pairqual
