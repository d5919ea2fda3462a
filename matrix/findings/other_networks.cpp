// Ports that may be on another network by design, and the commands that keep the networks apart.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/finding_text.hpp"
#include "matrix/findings/steps.hpp"

namespace pairqual::diagnosis {
namespace {

// A longer command is of no use to a reader.
constexpr std::size_t most_devices_in_a_command = 64;

// A card that reaches nobody looks dead. But a host's management or storage port is of another
// model than its compute ports, and nothing shows that it was ever meant to reach them.
class LonePorts {
 public:
  explicit LonePorts(const AttemptTable& table)
      : table_{table}, at_fault_{devices_with_own_faults(table)} {
    std::vector<bool> works(table.devices().size());
    for (const Pair pair : table.folded().pairs()) {
      if (!is_loopback(pair)) works[pair.initiator] = works[pair.target] = true;
    }
    for (const Row& row : table.rows()) {
      const Attempt& attempt = *row.attempt;
      const bool loopback = is_loopback(row.pair);
      if (attempt.outcome == Outcome::pass && !loopback)
        works[row.pair.initiator] = works[row.pair.target] = true;
      // Wrong data has arrived, so the two ends do meet.
      if (is_pair_failure(attempt) && (loopback || attempt.fault == FaultKind::data_mismatch))
        at_fault_.insert({row.pair.initiator, row.pair.target});
    }
    for (const Row& check : table.device_checks()) at_fault_.insert(check.pair.initiator);
    for (DeviceIndex device = 0; device < works.size(); ++device) {
      if (!works[device]) continue;
      working_.insert(device);
      working_models_.insert(model(device));
    }
  }

  [[nodiscard]] bool explains(const Finding& finding) const {
    constexpr std::array of_one_device{FindingKind::device, FindingKind::initiator,
                                       FindingKind::target};
    if (!contains(of_one_device, finding.kind) || !finding.excuse.empty()) return false;
    const DeviceIndex device = *table_.find_device(finding.devices.front());
    return !working_.empty() && !working_.contains(device) && !at_fault_.contains(device) &&
           model(device) != unknown_fact && !working_models_.contains(unknown_fact) &&
           !working_models_.contains(model(device));
  }

  // `lone` are findings that it explains.
  [[nodiscard]] Finding as_partition(std::span<const Finding> lone) const {
    Finding finding = lone.front();
    const std::vector<std::string> ports =
        texts_of(lone, [](const Finding& one) { return one.devices.front(); });
    finding.kind = FindingKind::partition;
    finding.groups = {device_names(table_, {working_.begin(), working_.end()})};
    finding.devices = finding.groups.front();
    for (const std::string& port : ports) {
      finding.groups.push_back({port});
      finding.devices.push_back(port);
      const DeviceIndex device = *table_.find_device(port);
      finding.observe("model", fmt::format("{} is a {}, and no port of that model passes", port,
                                           model(device)));
    }
    std::ranges::sort(finding.devices, natural_less);
    for (const Finding& other : lone.subspan(1)) finding.failed += other.failed;
    const bool one = ports.size() == 1;
    finding.summary = fmt::format(
        "partition: {} {} no other device, and {} of another model than those that pass",
        list_in_words(ports, 4), one ? "reaches" : "reach", one ? "is" : "are");
    finding.not_ruled_out = {"a dead card, cable or switch port"};
    finding.next_step =
        "if this is a management or storage network, leave it out with --devices. If not, check "
        "the port, its cable and its switch port";
    finding.next_command = command_without(table_, ports, {});
    return finding;
  }

 private:
  [[nodiscard]] std::string model(DeviceIndex device) const {
    const DeviceInventory* facts = table_.inventory(device);
    return facts == nullptr ? unknown_fact : model_of(*facts);
  }

  const AttemptTable& table_;
  std::set<DeviceIndex> at_fault_;
  std::set<DeviceIndex> working_;  // they have passed with another device
  std::set<std::string> working_models_;
};

void offer_groups(const AttemptTable& table, Finding& finding) {
  if (finding.kind != FindingKind::partition || finding.began || finding.ended ||
      finding.passed > 0 || finding.devices.size() != table.devices().size() ||
      finding.devices.size() > most_devices_in_a_command)
    return;
  std::vector<std::string> alone;
  std::vector<std::vector<std::string>> groups;
  for (const std::vector<std::string>& group : finding.groups) {
    if (group.size() == 1) alone.push_back(group.front());
    if (group.size() > 1) groups.push_back(group);
  }
  const std::string command = groups.empty() ? "" : command_without(table, alone, groups);
  if (!command.empty())
    finding.observations.push_back({"if by design", "test each group by itself", command});
}

}  // namespace

void tell_networks_apart(const AttemptTable& table, std::vector<Finding>& findings) {
  for (Finding& finding : findings) offer_groups(table, finding);
  const LonePorts ports{table};
  const auto lone = std::stable_partition(findings.begin(), findings.end(),
                                          [&](const Finding& one) { return !ports.explains(one); });
  if (lone == findings.end()) return;
  *lone = ports.as_partition({lone, findings.end()});
  findings.erase(lone + 1, findings.end());
}

}  // namespace pairqual::diagnosis
