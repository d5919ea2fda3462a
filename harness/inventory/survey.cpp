#include "harness/inventory/survey.hpp"

#include <sys/resource.h>

#include "base/files.hpp"
#include "harness/inventory/build_info.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/system/launcher.hpp"
#include "harness/system/mpi_library.hpp"
#include "harness/system/proc_files.hpp"

namespace pairqual {
namespace {

std::string operating_system() {
  constexpr std::string_view key = "PRETTY_NAME=";
  for (std::string line : read_lines("/etc/os-release")) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return line.substr(key.size());
  }
  return unknown_fact;
}

}  // namespace

HostSurvey survey_host(const SurveyRequest& request) {
  if (request.health_of) return {.health = read_host_health(request.root, *request.health_of)};
  HostSurvey survey{.available_memory_bytes = available_memory("/")};
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) survey.max_open_files = files.rlim_cur;
  survey.available_processes = available_processes("/");
  std::vector<std::uint64_t> drivers;
  if (!request.backend.empty()) {
    const Backend& backend = backend_named(request.backend);
    survey.ports =
        backend.list_ports({request.sim_devices, request.provider, request.networks_chosen});
    drivers = backend.driver_addresses();
  } else {
    survey.labelled = find_labelled_ports(request.root, request.states_of_labelled_ports);
  }
  HostInventory& host = survey.host;
  host.kernel = read_first_line("/proc/sys/kernel/osrelease").value_or(unknown_fact);
  host.boot_id = boot_id().value_or(unknown_fact);
  host.os = operating_system();
  leave_the_ranks_core();  // as each worker does
  host.cpus = usable_cpus("/");
  host.environment = recorded_environment();
  FoundVersions found = find_versions(request.root, request.versions, host.environment);
  survey.unread_versions = std::move(found.unread);
  host.versions = std::move(found.versions);
  host.versions.merge(library_versions(drivers));
  // A job of several ranks replaces this with the MPI that it runs on.
  if (const MpiCalls* const mpi = launched_ranks().value_or(1) > 1 ? nullptr : any_mpi())
    host.versions["mpi"] = mpi_name(*mpi);
  host.versions["pairqual"] = pairqual_version();
  host.versions["pairqual_commit"] = pairqual_commit();
  add_packages(host);
  return survey;
}

}  // namespace pairqual
