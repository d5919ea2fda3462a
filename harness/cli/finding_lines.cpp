#include "harness/cli/finding_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

// A lone port on a storage fabric fails just as a dead port does. Only its model tells them apart.
class ModelMeetings {
 public:
  explicit ModelMeetings(std::span<const StoredRun> runs) {
    for (const StoredRun& run : runs) {
      for (const Inventory& inventory : run.record.inventories) add_models(inventory);
      for_each_attempt(run, [&](const Attempt& attempt) {
        if (attempt.outcome == Outcome::pass) met_.insert(models_of(attempt));
        if (attempt.outcome == Outcome::fail) failures_.push_back(&attempt);
      });
    }
  }

  // Whether its devices' only failures are a lack of answers from a model that they never reached.
  [[nodiscard]] bool may_be_separate_fabrics(const Finding& finding) const {
    bool any = false;
    for (const Attempt* failure : failures_) {
      const auto is_named = [&](std::string_view end) { return contains(finding.devices, end); };
      if (finding.kind != FindingKind::fabric && !is_named(failure->initiator) &&
          !is_named(failure->target))
        continue;
      const Models models = models_of(*failure);
      if (models.first == models.second || met_.contains(models) || !got_no_answer(*failure))
        return false;
      any = true;
    }
    return any;
  }

 private:
  using Models = std::pair<std::string, std::string>;

  static bool got_no_answer(const Attempt& failure) {
    return !failure.failed_end && failure.extras->link_flaps.empty() &&
           (failure.fault == FaultKind::stall || failure.fault == FaultKind::completion_error ||
            failure.fault == FaultKind::connect);
  }

  void add_models(const Inventory& inventory) {
    for (const HostInventory& host : inventory.hosts) {
      for (const DeviceInventory& device : host.devices) models_[device.name] = model_of(device);
    }
  }

  [[nodiscard]] Models models_of(const Attempt& attempt) const {
    const auto one = models_.find(std::string_view{attempt.initiator});
    const auto other = models_.find(std::string_view{attempt.target});
    if (one == models_.end() || other == models_.end()) return {};
    return std::minmax(one->second, other->second);
  }

  std::map<std::string, std::string, std::less<>> models_;  // by device
  std::set<Models> met_;
  std::vector<const Attempt*> failures_;
};

std::string tab_free(std::string text) {
  std::ranges::replace(text, '\t', ' ');
  return one_line(text);
}

}  // namespace

std::string finding_lines(const Summary& summary, std::span<const StoredRun> runs) {
  const ModelMeetings meetings{runs};
  std::string lines;
  for (const Finding& finding : summary.findings) {
    if (!finding.excuse.empty()) continue;
    std::vector<std::string> kinds{std::string{name_of(finding.kind)}};
    for (const Candidate& candidate : finding.candidates) add_once(kinds, name_of(candidate.kind));
    if (finding.severity == Severity::fail && finding.failed > 0 &&
        meetings.may_be_separate_fabrics(finding))
      add_once(kinds, name_of(FindingKind::partition));
    lines += fmt::format("{}\t{}\t{}\t{}\n", name_of(finding.severity), join(kinds, ","),
                         tab_free(finding.summary), tab_free(finding.first_fault));
  }
  for (const std::string& reason : summary.incomplete_reasons)
    lines += fmt::format("incomplete\tuntested\t{}\t\n", tab_free(reason));
  return lines;
}

}  // namespace pairqual
