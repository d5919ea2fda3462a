#include "reports/render/pair_findings.hpp"

#include <algorithm>

namespace pairqual {
namespace {

bool tells_of(const Finding& finding, Present present) {
  if (present >= Present::known_issue) return !finding.excuse.empty();
  if (!finding.excuse.empty()) return false;
  if (has_failures(present)) return finding.severity == Severity::fail;
  // What is slow or skipped because of a fault has no finding of its own.
  if (finding.severity == Severity::fail) return !finding.devices.empty();
  return finding.severity == (present == Present::degraded ? Severity::degraded : Severity::error);
}

}  // namespace

bool names_one_pair(const Finding& finding) {
  return finding.devices.size() == 2 &&
         (finding.kind == FindingKind::path || finding.kind == FindingKind::pair ||
          finding.kind == FindingKind::ambiguous || finding.scope == SlowScope::path ||
          finding.scope == SlowScope::pair);
}

PairFindings::PairFindings(const Summary& summary) : findings_{summary.findings} {
  for (std::size_t index = 0; index < findings_.size(); ++index) add(index);
}

void PairFindings::add(std::size_t index) {
  const Finding& finding = findings_[index];
  if (names_one_pair(finding)) {
    const Interned first = finding.devices[0];
    const Interned second = finding.devices[1];
    by_pair_[{first.number(), second.number()}].push_back(index);
    if (finding.kind != FindingKind::path && finding.scope != SlowScope::path)
      by_pair_[{second.number(), first.number()}].push_back(index);
    return;
  }
  if (finding.devices.empty()) general_.push_back(index);
  for (const std::string& device : finding.devices) {
    if (finding.kind != FindingKind::target) by_device_.initiator[device].push_back(index);
    if (finding.kind != FindingKind::initiator) by_device_.target[device].push_back(index);
  }
}

std::optional<std::size_t> PairFindings::of(Interned initiator, Interned target, bool directed,
                                            Present present) const {
  if (present == Present::pass || present == Present::untested) return std::nullopt;
  std::optional<std::size_t> best;
  const auto consider = [&](const auto& lists, const auto& key) {
    const auto found = lists.find(key);
    if (found == lists.end()) return;
    for (const std::size_t index : found->second) {
      const Finding& finding = findings_[index];
      if (tells_of(finding, present) &&
          (!best || finding.devices.size() < findings_[*best].devices.size()))
        best = index;
    }
  };
  consider(by_pair_, std::pair{initiator.number(), target.number()});
  if (!directed) consider(by_pair_, std::pair{target.number(), initiator.number()});
  if (best) return best;
  consider(by_device_.initiator, initiator);
  consider(by_device_.target, target);
  if (!directed) {
    consider(by_device_.initiator, target);
    consider(by_device_.target, initiator);
  }
  if (best) return best;
  const auto general = std::ranges::find_if(
      general_, [&](std::size_t index) { return tells_of(findings_[index], present); });
  return general == general_.end() ? std::nullopt : std::optional{*general};
}

}  // namespace pairqual
