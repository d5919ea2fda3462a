#include "harness/inventory/survey.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "harness/inventory/build_info.hpp"
#include "harness/inventory/memory.hpp"
#include "harness/inventory/packages.hpp"

namespace pairqual {
namespace {

std::string operating_system() {
  constexpr std::string_view key = "PRETTY_NAME=";
  for (std::string line : split(try_read_file("/etc/os-release").value_or(""), '\n')) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return line.substr(key.size());
  }
  return unknown_fact;
}

// The real file name of the libibverbs in this process, such as libibverbs.so.1.14.44.0. Its last
// two numbers are rdma-core's release.
std::string rdma_core_version() {
  for (const std::string& line : split(try_read_file("/proc/self/maps").value_or(""), '\n')) {
    const std::string file = line.substr(line.rfind('/') + 1);
    const std::vector<std::string> parts = split(file, '.');
    if (file.starts_with("libibverbs.so.") && parts.size() == 6) return parts[4] + "." + parts[5];
  }
  return unknown_fact;
}

}  // namespace

HostSurvey survey_host(const SurveyRequest& request) {
  HostSurvey survey{.ports = list_ports(request.backend, request.sim_devices),
                    .available_memory_bytes = available_memory("/")};
  HostInventory& host = survey.host;
  host.kernel = read_first_line("/proc/sys/kernel/osrelease").value_or(unknown_fact);
  host.boot_id = read_first_line("/proc/sys/kernel/random/boot_id").value_or(unknown_fact);
  host.os = operating_system();
  host.versions = {{"pairqual", std::string{pairqual_version()}},
                   {"pairqual_commit", std::string{pairqual_commit()}},
                   {"rdma_core", rdma_core_version()}};
  add_packages(host);
  return survey;
}

}  // namespace pairqual
