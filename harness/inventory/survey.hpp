// What a host has: its versions, its memory and the names of its ports. No device is opened.
#pragma once

#include "base/fields.hpp"
#include "harness/backends/backends.hpp"
#include "harness/inventory/host_health.hpp"
#include "harness/inventory/labelled_ports.hpp"
#include "harness/inventory/versions.hpp"

namespace pairqual {

struct SurveyRequest {
  std::string backend{all_backends().front()->name};  // empty: no ports are listed
  std::uint32_t sim_devices = 4;
  std::string provider;
  bool networks_chosen = false;
  std::string root = "/";  // of vendors' version files, counters and network settings
  VersionSources versions;
  // Asks for `health` and nothing else.
  std::optional<HealthRequest> health_of;
  bool states_of_labelled_ports = false;

  void fields(auto& field) {
    BY_NAME(field, backend, sim_devices, provider, networks_chosen, root, versions, health_of,
            states_of_labelled_ports);
  }
};

struct HostSurvey {
  HostInventory host;  // with no name and no devices yet
  PortList ports;
  std::optional<std::uint64_t> available_memory_bytes;
  std::optional<std::uint64_t> max_open_files;  // of a rank
  std::optional<std::uint64_t> available_processes;
  std::vector<std::string> unread_versions;  // a sentence for each source that gave none
  std::optional<HostHealth> health;
  LabelledPorts labelled;  // only with no backend

  void fields(auto& field) {
    BY_NAME(field, host, ports, available_memory_bytes, max_open_files, available_processes,
            unread_versions, health, labelled);
  }
};

// A bad driver can hang even this, so it runs in a child process under a deadline.
HostSurvey survey_host(const SurveyRequest& request);

}  // namespace pairqual
