#include "harness/cli/drain_lists.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/findings/device_health.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/wording.hpp"

namespace pairqual {
namespace {

// Those of the GPUs that a standing finding names. GPUs on more hosts than one pair has share a
// setting or a version, and draining would not help.
std::vector<std::string> hosts_of_bad_gpus(const Finding& finding) {
  std::vector<std::string> hosts;
  for (const std::string& gpu : finding.gpus) add_once(hosts, gpu.substr(0, gpu.find('/')));
  return finding.excuse.empty() && hosts.size() <= 2 ? hosts : std::vector<std::string>{};
}

// Empty if the list says it all.
std::string remark_on(const Finding& finding) {
  if (!hosts_of_bad_gpus(finding).empty())
    return "--list hosts has its host, but no RDMA device is at fault: ";
  const DevicesOfFinding concerned = devices_of(finding);
  const bool named = is_named(concerned.standing) && !concerned.devices.empty();
  if (finding.excuse == "known issue") return "not listed, because it is a known issue: ";
  if (!finding.excuse.empty()) return "";
  if (!named) return "not listed, because no device or host is known to be at fault: ";
  return concerned.standing == DeviceStanding::suspect ? "listed, but only as suspect: " : "";
}

std::vector<std::string> drain_notices(const Summary& summary, bool empty) {
  constexpr std::size_t max_remarks = 10;
  std::vector<std::string> notices;
  for (const Finding& finding : summary.findings) {
    if (const std::string remark = remark_on(finding); !remark.empty())
      notices.push_back(remark + finding.summary);
  }
  for (const DeviceHealth& row : summary.device_health) {
    if (row.standing == DeviceStanding::slow)
      notices.push_back(fmt::format("not listed, because no finding names it: {} is slow, at {}",
                                    row.device, row.reason));
  }
  if (const std::size_t count = notices.size(); count > max_remarks + 1) {
    notices.resize(max_remarks);
    notices.push_back(
        fmt::format("and {} more; report without --list shows them", count - max_remarks));
  }
  if (summary.synthetic) notices.emplace_back(synthetic_notice);
  if (!summary.incomplete_reasons.empty())
    notices.push_back("not everything was tested: " +
                      short_list(summary.incomplete_reasons, 2, "; "));
  if (empty && summary.verdict != Verdict::pass)
    notices.push_back(fmt::format("the list is empty, but this is not a pass: the verdict is {}",
                                  name_of(summary.verdict)));
  return notices;
}

DrainList drain_list(const Summary& summary, std::string DeviceHealth::*column,
                     std::vector<std::string> names = {}) {
  std::vector<std::string> nameless;
  for (const DeviceHealth& row : summary.device_health) {
    if (!is_named(row.standing)) continue;
    if ((row.*column).empty()) {
      nameless.push_back(row.device);
    } else {
      names.push_back(row.*column);
    }
  }
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  DrainList list{.notices = drain_notices(summary, names.empty())};
  if (!nameless.empty())
    list.notices.insert(list.notices.begin(),
                        "not listed, because the results name no host: " + short_list(nameless));
  for (const std::string& name : names) list.lines += one_line(name) + "\n";
  return list;
}

}  // namespace

DrainList device_list(const Summary& summary) {
  return drain_list(summary, &DeviceHealth::device);
}

DrainList host_list(const Summary& summary) {
  std::vector<std::string> hosts;
  for (const Finding& finding : summary.findings)
    std::ranges::move(hosts_of_bad_gpus(finding), std::back_inserter(hosts));
  return drain_list(summary, &DeviceHealth::host, std::move(hosts));
}

}  // namespace pairqual
