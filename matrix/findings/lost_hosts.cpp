// Hosts whose ranks stopped answering in mid-run.
#include <fmt/format.h>

#include <map>

#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/steps.hpp"
#include "matrix/records/round_counts.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual::diagnosis {

void add_lost_hosts(const StoredRun& run, std::vector<Finding>& findings) {
  std::map<std::string, std::vector<const LostRank*>> by_host;
  for (const LostRank& lost : run.record.lost_ranks) by_host[lost.host].push_back(&lost);
  for (const auto& [host, losses] : by_host) {
    const auto ranks =
        texts_of(losses, [](const auto* lost) { return std::to_string(lost->rank); });
    Finding finding{
        .kind = FindingKind::host,
        .severity = Severity::error,
        .summary = fmt::format("host {}: stopped answering during the run ({} {})", host,
                               ranks.size() == 1 ? "rank" : "ranks", short_list(ranks)),
        .next_step =
            "check that the host is up and read its kernel log, then finish the run with --resume "
            "under the same launcher",
        .next_command = resume_command(run),
        .observations = {{"noticed", format_time(losses.front()->time)}},
        .not_ruled_out = {"a crash or restart of the host, a killed process, or the network that "
                          "MPI uses"}};
    if (run.record.labels.contains(watch_label)) {
      finding.next_step =
          "check that the host is up and read its kernel log, then start the watcher again";
      finding.next_command.clear();
    }
    for (const UntestedDevice& untested : run.record.untested_devices) {
      if (DeviceName::parse(untested.device).host == host)
        finding.devices.push_back(untested.device);
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace pairqual::diagnosis
