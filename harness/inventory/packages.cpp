#include <algorithm>

#include "base/enum_names.hpp"
#include "base/text.hpp"
#include "harness/inventory/sources.hpp"
#include "harness/system/captured_command.hpp"

namespace pairqual {
namespace {

bool bears_on_rdma(std::string_view package) {
  constexpr auto parts =
      names("ibverbs", "rdma", "ibumad", "infiniband", "opensm", "mlnx", "mlx", "ofed", "doca",
            "bnxt", "roce", "openmpi", "mpich", "pmix", "ucx", "libfabric", "perftest",
            "linux-image", "linux-firmware", "kernel-core", "pairqual");
  // "roce" is also inside "processor" and "subprocess".
  return package.find("process") == std::string_view::npos &&
         std::ranges::any_of(parts, [&](std::string_view part) {
           return package.find(part) != std::string_view::npos;
         });
}

std::string_view field_of(std::string_view stanza, std::string_view line_start) {
  const std::size_t found = stanza.find(line_start);
  if (found == std::string_view::npos) return {};
  stanza.remove_prefix(found + line_start.size());
  return trim(stanza.substr(0, stanza.find('\n')));
}

}  // namespace

std::map<std::string, std::string> parse_dpkg_status(std::string_view text) {
  std::map<std::string, std::string> packages;
  while (!text.empty()) {
    const std::string_view stanza = text.substr(0, text.find("\n\n"));
    text.remove_prefix(std::min(text.size(), stanza.size() + 2));
    const std::string_view name = field_of(stanza, "Package: ");
    if (bears_on_rdma(name) && field_of(stanza, "\nStatus: ").ends_with(" installed")) {
      packages.emplace(name, field_of(stanza, "\nVersion: "));
    }
  }
  return packages;
}

std::map<std::string, std::string> parse_rpm_list(std::string_view text) {
  std::map<std::string, std::string> packages;
  std::vector<std::string> lines = split(text, '\n');
  std::ranges::sort(lines, natural_less);
  for (const std::string& line : lines) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() != 2 || !bears_on_rdma(words[0])) continue;
    std::string& versions = packages[words[0]];
    versions += (versions.empty() ? "" : ", ") + words[1];
  }
  return packages;
}

void add_packages(HostInventory& host) {
  if (const auto status = try_read_file("/var/lib/dpkg/status"); status && !status->empty()) {
    host.package_manager = "dpkg";
    host.packages = parse_dpkg_status(*status);
    return;
  }
  const Launch rpm{.program = "rpm",
                   .arguments = {"rpm", "-qa", "--nodigest", "--nosignature", "--queryformat",
                                 "%{NAME} %{VERSION}-%{RELEASE}\n"}};
  const CommandResult listed =
      CapturedCommand{rpm, {.deadline = Seconds{10}, .output_bytes = 4_MiB}}.wait();
  if (!listed.succeeded()) return;
  host.package_manager = "rpm";
  host.packages = parse_rpm_list(listed.output);
}

}  // namespace pairqual
