#include "matrix/findings/device_health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/speed/device_bandwidth.hpp"
#include "matrix/speed/port_limits.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual {
namespace {

using diagnosis::AttemptTable;
using diagnosis::PortKind;
using DeviceNames = std::vector<std::string>;

bool is_about_a_pair(FindingKind kind) {
  return kind == FindingKind::path || kind == FindingKind::pair;
}

bool is_about_own_hardware(FindingKind kind) {
  return kind == FindingKind::initiator || kind == FindingKind::target ||
         kind == FindingKind::device || kind == FindingKind::host;
}

// "Device A or its host" means A. "The path, its initiator or its target" means both ends.
DeviceNames narrowest_suspects(const std::vector<Candidate>& candidates) {
  std::vector<std::set<std::string>> sets;
  for (const Candidate& one : candidates) {
    if (is_about_a_pair(one.kind) || is_about_own_hardware(one.kind))
      sets.emplace_back(one.devices.begin(), one.devices.end());
  }
  std::set<std::string> suspects;
  for (const std::set<std::string>& set : sets) {
    const auto is_narrower = [&](const std::set<std::string>& other) {
      return other.size() < set.size() && std::ranges::includes(set, other);
    };
    if (std::ranges::none_of(sets, is_narrower)) suspects.insert(set.begin(), set.end());
  }
  return {suspects.begin(), suspects.end()};
}

// Where a switch, the fabric or chance fits as well, a device is no likelier a cause than those.
// But if all the failures are on one pair, that pair is the thing to avoid in any case.
DevicesOfFinding devices_of_ambiguous(const Finding& finding) {
  const std::vector<Candidate>& all = finding.candidates;
  const bool may_be_chance = contains(all, FindingKind::environment, &Candidate::kind);
  const bool one_pair =
      !all.empty() && is_about_a_pair(all.front().kind) && all.front().devices == finding.devices;
  const bool all_in_devices = std::ranges::all_of(all, [](const Candidate& one) {
    return is_about_a_pair(one.kind) || is_about_own_hardware(one.kind);
  });
  if (all.empty() || may_be_chance || !(one_pair || all_in_devices))
    return {DeviceStanding::affected, finding.devices};
  return {DeviceStanding::suspect, narrowest_suspects(all)};
}

// The large side of a partition is the fabric, from which the others are cut off.
DeviceNames devices_of_groups(const Finding& finding) {
  const auto size_of = [](const DeviceNames& group) { return group.size(); };
  const std::size_t largest = std::ranges::max(transformed(finding.groups, size_of));
  const bool has_main_side =
      finding.groups.size() > 1 && std::ranges::count(finding.groups, largest, size_of) == 1;
  DeviceNames devices;
  for (const DeviceNames& group : finding.groups) {
    if (!has_main_side || group.size() < largest)
      devices.insert(devices.end(), group.begin(), group.end());
  }
  return devices;
}

// What slows a model or a rail at once is a version, a setting or a switch, and no card.
DeviceStanding standing_after_slowdown(const Finding& finding) {
  const std::optional<SlowScope> scope = finding.scope;
  if (scope == SlowScope::devices &&
      !contains(finding.observations, "changed", &Observation::label))
    return DeviceStanding::degraded;
  if (scope == SlowScope::device || scope == SlowScope::host) return DeviceStanding::degraded;
  if (scope == SlowScope::path || scope == SlowScope::pair) return DeviceStanding::suspect;
  return DeviceStanding::affected;
}

std::string if_known(const std::string& fact) {
  return fact == unknown_fact ? "" : fact;
}

void copy_facts(const DeviceInventory& port, const UsualLinks& usual, DeviceHealth& row) {
  row.model = if_known(model_of(port));
  row.firmware = if_known(port.firmware);
  row.guid = if_known(port.guid);
  row.driver = trim(if_known(port.driver) + " " + if_known(port.driver_version));
  row.link_layer = if_known(port.link_layer);
  if (port.pcie) row.pcie = pcie_text(port.pcie->speed_gts, port.pcie->width);
  if (!is_active_hardware(port)) return;
  row.rate_gbps = data_rate_gbps(port);
  const std::optional<double> due = usual_rate_gbps(port, usual, true);
  if (row.rate_gbps && row.rate_gbps < due) row.usual_rate_gbps = due;
}

std::string slowness_of(const DeviceHealth& row) {
  std::vector<std::string> parts;
  for (const std::optional<DeviceBandwidth>& one : {row.in, row.out}) {
    if (!one || !one->slow) continue;
    const bool both = one->direction == DataDirection::both;
    add_once(parts, fmt::format("{:.0f}% {}", 100 * one->of_like.value_or(1),
                                both ? "both ways" : name_of(one->direction)));
  }
  return parts.empty() ? "" : join(parts, " and ") + ", compared with the devices like it";
}

class DeviceRows {
 public:
  DeviceRows(const AttemptTable& table, const Summary& summary,
             const std::set<std::string>& replaced)
      : table_{table}, summary_{summary}, marks_(table.devices().size()) {
    for (const std::string& device : table.devices()) {
      DeviceHealth& row = add_row(device);
      if (replaced.contains(device)) note(row, DeviceStanding::replaced, "its name has a new card");
    }
  }

  void add_facts_and_figures() {
    const DeviceInventory unlisted{};
    std::vector<const DeviceInventory*> ports;
    for (DeviceIndex device = 0; device < marks_.size(); ++device) {
      const DeviceInventory* port = table_.inventory(device);
      ports.push_back(port == nullptr ? &unlisted : port);
    }
    const PortModels models{ports};
    std::vector<PortKind> kinds;
    for (const DeviceInventory* listed : ports) {
      const DeviceInventory& port = *listed;
      DeviceHealth& row = rows_[kinds.size()];
      const UsualLinks usual = models.usual_for(port);
      copy_facts(port, usual, row);
      kinds.push_back({row.model, rating_gbps(port, usual, true), port.software,
                       row.standing == DeviceStanding::replaced});
    }
    auto figures = diagnosis::device_bandwidths(table_, summary_.pairs, kinds);
    for (DeviceIndex device = 0; device < marks_.size(); ++device) {
      DeviceHealth& row = rows_[device];
      row.bandwidth = std::move(figures[device]);
      row.in = diagnosis::telling_bandwidth(row.bandwidth, DataDirection::in);
      row.out = diagnosis::telling_bandwidth(row.bandwidth, DataDirection::out);
      if (const std::string why = slowness_of(row); !why.empty())
        note(row, DeviceStanding::slow, why);
    }
  }

  void add_finding(const Finding& finding) {
    DevicesOfFinding concerned = devices_of(finding);
    if (!finding.excuse.empty()) return add_excused(finding, concerned);
    if (concerned.devices.empty() && finding.severity == Severity::degraded) {
      for (const DeviceHealth& row : rows_) {
        if (row.in || row.out) concerned.devices.push_back(row.device);
      }
    }
    if (concerned.devices.empty() && finding.severity == Severity::fail && wide_cause_.empty())
      wide_cause_ = finding.summary;
    for (const std::string& device : concerned.devices) {
      note(row_of(device), concerned.standing, finding.summary);
      const auto index = table_.find_device(device);
      if (!index || finding.severity == Severity::degraded) continue;
      const bool only_one_pair =
          concerned.standing == DeviceStanding::suspect && is_about_a_pair(finding.kind);
      (only_one_pair ? marks_[*index].on_a_bad_path : marks_[*index].explains_its_pairs) = true;
    }
  }

  void add_untested(const UntestedDevice& untested) {
    DeviceHealth& row = row_of(untested.device);
    note(row, DeviceStanding::untested, untested.reason);
    if (const auto index = table_.find_device(untested.device))
      marks_[*index].explains_its_pairs = true;
  }

  // After the findings, which say whose fault a bad pair is.
  void add_pairs() {
    std::array<PairSet, 2> forgiven{PairSet{marks_.size()}, PairSet{marks_.size()}};
    const auto forgiven_like = [&](const auto& pair) -> PairSet& {
      return forgiven.at(pair.directed ? 0 : 1);
    };
    if (summary_.history) {
      for (const PairHistory& pair : summary_.history->pairs) {
        if (!fails_check(pair.standing)) forgiven_like(pair).insert(ends_of(pair));
      }
    }
    for (const PairHealth& pair : summary_.pairs)
      add_pair(pair, pair.failed > 0 && !forgiven_like(pair).contains(ends_of(pair)));
  }

  // Last, since it rests on the pairs.
  void add_what_no_finding_tells() {
    for (DeviceIndex device = 0; device < marks_.size(); ++device) {
      DeviceHealth& row = rows_[device];
      const Marks& marks = marks_[device];
      if (marks.failing_pairs > 0) {
        note(row, DeviceStanding::affected,
             wide_cause_.empty() ? "it is in " + count_of(marks.failing_pairs, "failing pair")
                                 : wide_cause_);
      }
      if (!marks.passed) note(row, DeviceStanding::untested, "no attempt has passed on it");
      // A history passes only if later runs tested what earlier ones left undone.
      if (marks.unfinished_pairs > 0 && summary_.verdict != Verdict::pass) {
        note(row, DeviceStanding::incomplete,
             "it is in " + count_of(marks.unfinished_pairs, "unfinished pair"));
      }
    }
  }

  std::vector<DeviceHealth> worst_first() && {
    std::ranges::stable_sort(rows_, {}, &DeviceHealth::standing);
    return std::move(rows_);
  }

 private:
  struct Marks {
    bool explains_its_pairs = false;  // whatever goes wrong on them is no news about the peer
    bool on_a_bad_path = false;
    bool passed = false;
    std::uint64_t failing_pairs = 0;  // these two count only what nothing explains
    std::uint64_t unfinished_pairs = 0;
  };

  [[nodiscard]] Pair ends_of(const auto& pair) const {
    return table_.find_pair(pair.initiator, pair.target).value();
  }

  DeviceHealth& add_row(const std::string& device) {
    return rows_.emplace_back(
        DeviceHealth{.device = device, .host = DeviceName::parse(device).host});
  }

  DeviceHealth& row_of(const std::string& device) {
    if (const auto index = table_.find_device(device)) return rows_[*index];
    const auto [extra, is_new] = extra_rows_.try_emplace(device, rows_.size());
    return is_new ? add_row(device) : rows_[extra->second];
  }

  // A card that has gone stays gone, whatever is said of its old results.
  static void note(DeviceHealth& row, DeviceStanding standing, const std::string& reason) {
    if (standing >= row.standing || row.standing == DeviceStanding::replaced) return;
    row.standing = standing;
    row.reason = reason;
  }

  void add_excused(const Finding& finding, const DevicesOfFinding& concerned) {
    if (!is_named(concerned.standing) || finding.excuse == "replaced") return;
    const bool tracked = finding.excuse == "known issue";
    for (const std::string& device : concerned.devices) {
      note(row_of(device), tracked ? DeviceStanding::known_issue : DeviceStanding::cleared,
           fmt::format("{}: {}", finding.excuse, finding.summary));
      const auto index = table_.find_device(device);
      if (index && tracked) marks_[*index].explains_its_pairs = true;
    }
  }

  void add_pair(const PairHealth& pair, bool failing) {
    const auto [from, to] = ends_of(pair);
    const auto explains = [&](DeviceIndex device) {
      return marks_[device].explains_its_pairs ||
             rows_[device].standing == DeviceStanding::replaced;
    };
    const bool on_the_path = marks_[from].on_a_bad_path && marks_[to].on_a_bad_path;
    const bool unfinished = pair.status == Status::incomplete || pair.cases.empty();
    for (const auto& [own, peer] : {std::pair{from, to}, std::pair{to, from}}) {
      Marks& marks = marks_[own];
      marks.passed = marks.passed || pair.passed > 0;
      const bool explained = explains(peer) || on_the_path;
      if (!explained && failing && !explains(own)) ++marks.failing_pairs;
      if (!explained && unfinished) ++marks.unfinished_pairs;
      if (from == to) break;
    }
  }

  const AttemptTable& table_;
  const Summary& summary_;
  std::vector<DeviceHealth> rows_;  // by device, and then the extra ones
  std::vector<Marks> marks_;        // by device
  std::map<std::string, std::size_t> extra_rows_;
  std::string wide_cause_;  // the first failure that concerns no device more than another
};

}  // namespace

DevicesOfFinding devices_of(const Finding& finding) {
  const auto own = [&] {
    if (finding.severity == Severity::degraded) return DeviceStanding::degraded;
    // A host that stopped answering may only have lost the launcher's network.
    return finding.severity == Severity::fail ? DeviceStanding::failing : DeviceStanding::suspect;
  };
  switch (finding.kind) {
    case FindingKind::initiator:
    case FindingKind::target:
    case FindingKind::device:
    case FindingKind::host: return {own(), finding.devices};
    case FindingKind::path:
    case FindingKind::pair: return {DeviceStanding::suspect, finding.devices};
    case FindingKind::ambiguous: return devices_of_ambiguous(finding);
    case FindingKind::slowdown: return {standing_after_slowdown(finding), finding.devices};
    case FindingKind::environment:
      return {finding.severity == Severity::error ? DeviceStanding::incomplete
                                                  : DeviceStanding::affected,
              finding.devices};
    case FindingKind::leaf_switch:
    case FindingKind::partition:
    case FindingKind::congestion:
    case FindingKind::workload:
    case FindingKind::fabric:
    case FindingKind::gpu:
    case FindingKind::setting: break;
  }
  return {DeviceStanding::affected,
          finding.groups.empty() ? finding.devices : devices_of_groups(finding)};
}

void add_device_health(const AttemptTable& table, const std::set<std::string>& replaced,
                       Summary& summary) {
  DeviceRows rows{table, summary, replaced};
  rows.add_facts_and_figures();
  for (const Finding& finding : summary.findings) rows.add_finding(finding);
  for (const UntestedDevice& untested : summary.untested_devices) rows.add_untested(untested);
  rows.add_pairs();
  rows.add_what_no_finding_tells();
  summary.device_health = std::move(rows).worst_first();
}

}  // namespace pairqual
