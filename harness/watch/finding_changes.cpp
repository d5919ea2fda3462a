#include "harness/watch/finding_changes.hpp"

#include <algorithm>

#include "base/sorted.hpp"

namespace pairqual {
namespace {

bool is_same_finding(const Finding& one, const Finding& two) {
  return one.kind == two.kind && one.severity == two.severity && one.devices == two.devices &&
         one.gpus == two.gpus;
}

// One that names no device is about all of them.
bool is_about_devices_of(const Finding& now, const Finding& old) {
  const auto is_shared = [&](const std::string& device) { return contains(now.devices, device); };
  return now.severity <= old.severity && (now.devices.empty() || old.devices.empty() ||
                                          std::ranges::any_of(old.devices, is_shared));
}

}  // namespace

void FindingLog::update(const std::vector<Finding>& findings, bool whole) {
  std::vector<Finding> standing = findings;
  // A watcher reads too few rounds to follow a slowdown, which would seem to clear as they pass.
  std::erase_if(standing, [](const Finding& finding) {
    return !finding.excuse.empty() || finding.kind == FindingKind::slowdown;
  });
  const auto same_in = [](auto& list, const Finding& wanted) {
    return std::ranges::find_if(list,
                                [&](const Finding& one) { return is_same_finding(one, wanted); });
  };
  for (const Finding& finding : standing) {
    if (const auto known = same_in(open, finding); known != open.end()) {
      *known = finding;
      continue;
    }
    open.push_back(finding);
    untold.push_back({++changes, Change::appeared, finding});
  }
  std::vector<Finding> still_open;
  for (Finding& old : open) {
    const auto excused = same_in(findings, old);
    const auto hides_it = [&](const Finding& now) { return is_about_devices_of(now, old); };
    if (same_in(standing, old) != standing.end() || (excused == findings.end() && !whole) ||
        std::ranges::any_of(standing, hides_it)) {
      still_open.push_back(std::move(old));
      continue;
    }
    old.excuse = "no longer found";
    untold.push_back({++changes, Change::cleared, excused == findings.end() ? old : *excused});
  }
  open = std::move(still_open);
}

}  // namespace pairqual
