// The pairs that were never tested, or not lately.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual::diagnosis {
namespace {

// Verbs devices make pairs among themselves, and so do labels.
struct DeviceKind {
  bool directed = false;
  bool crosses_hosts = false;  // card numbers mean something only on their own host
};

// Which pairs could be tested.
class Candidates {
 public:
  Candidates(const AttemptTable& table, const std::set<std::string>& replaced,
             const HistoryFilter& filter)
      : table_{table},
        labels_(table.devices().size()),
        wanted_(table.devices().size()),
        possible_(table.devices().size()),
        ruled_out_{table.devices().size()} {
    for (const StoredRun& run : table.runs()) add_plan(run.record);
    for (const Cell& cell : table.cells()) {
      add_pair(cell.link.pair, table.runs()[cell.rows[0].run].record.names_labels());
      kinds_[labels_[cell.link.pair.initiator] ? 1 : 0].directed |= !cell.link.undirected;
    }
    for (DeviceIndex device = 0; device < table.devices().size(); ++device) {
      const std::string& name = table.device(device);
      if (replaced.contains(name) || !filter.lists(name)) possible_[device] = false;
      const std::vector<std::string>& hosts = filter.hosts;
      const std::string& host = table.hosts()[table.host_of(device)];
      wanted_[device] = hosts.empty() || std::ranges::any_of(hosts, [&](const std::string& glob) {
                          return host_matches(glob, host);
                        });
    }
  }

  [[nodiscard]] bool is_directed(Pair pair) const { return kind_of(pair).directed; }

  [[nodiscard]] bool holds(Pair pair) const {
    const auto [from, to] = pair;
    return from != to && possible_[from] && possible_[to] && labels_[from] == labels_[to] &&
           (wanted_[from] || wanted_[to]) && (is_directed(pair) || from < to) &&
           (kind_of(pair).crosses_hosts || table_.within_host(pair));
  }

  [[nodiscard]] bool is_ruled_out(Pair pair) const { return ruled_out_.contains(pair); }

 private:
  [[nodiscard]] const DeviceKind& kind_of(Pair pair) const {
    return kinds_[labels_[pair.initiator] ? 1 : 0];
  }

  void add_pair(Pair pair, bool labels) {
    for (const End end : both_ends) {
      labels_[pair[end]] = labels;
      possible_[pair[end]] = true;
    }
    kinds_[labels ? 1 : 0].crosses_hosts |= !table_.within_host(pair);
  }

  // Traffic across --groups can leave a card in need of a reset, so such pairs are never proposed.
  void add_plan(const RunRecord& record) {
    const Plan& plan = record.plan;
    const std::vector<DeviceIndex> devices = table_.devices_of(plan);
    const std::vector<Pair> pairs = plan.pairs.list();
    for (const Pair pair : pairs)
      add_pair({devices[pair.initiator], devices[pair.target]}, record.names_labels());
    kinds_[0].directed = true;
    const auto groups = record.settings.find("groups");
    if (groups == record.settings.end() || groups->second.empty()) return;
    const std::vector<DeviceIndex> group = connected_groups(devices.size(), pairs);
    for (DeviceIndex from = 0; from < devices.size(); ++from) {
      for (DeviceIndex to = 0; to < devices.size(); ++to) {
        if (group[from] != group[to]) ruled_out_.insert({devices[from], devices[to]});
      }
    }
  }

  const AttemptTable& table_;
  std::array<DeviceKind, 2> kinds_;  // verbs devices, then labels
  std::vector<bool> labels_;         // by device, as are the next two
  std::vector<bool> wanted_;
  std::vector<bool> possible_;
  PairSet ruled_out_;
};

struct Tested {
  Pair pair;
  bool has_result = false;
  bool passed = false;
  bool applicable = false;
  std::optional<Timestamp> last;
};

// By pair. An attempt with no direction speaks for both.
std::vector<Tested> tested_pairs(const AttemptTable& table, Timestamp now) {
  std::vector<Tested> tested;
  tested.reserve(table.cells().size());
  for (const Cell& cell : Prefetched{table.cells()}) {
    Tested own{cell.link.pair};
    for (const Row& row : cell.rows) {
      const Outcome outcome = row.attempt->outcome;
      own.applicable |= outcome != Outcome::not_applicable;
      if (!row.attempt->has_result()) continue;
      own.has_result = true;
      own.passed |= outcome == Outcome::pass;
      if (!lies_ahead(row.attempt->time, now)) own.last = std::max(own.last, row.attempt->time);
    }
    tested.push_back(own);
    own.pair = reversed(own.pair);
    if (cell.link.undirected) tested.push_back(own);
  }
  std::ranges::sort(tested, {}, &Tested::pair);
  return tested;
}

struct Freshness {
  PairCount all;
  PairCount fresh;
  PairCount never_tested;
};

std::string staleness_summary(const Freshness& pairs, Seconds stale_after) {
  if (pairs.all.total() == 0) return {};
  const std::string span = stale_after >= std::chrono::days{2}
                               ? fmt::format("{:.3g} days", stale_after / std::chrono::days{1})
                               : format_duration(stale_after);
  std::vector<std::string> parts;
  if (pairs.all.directed > 0)
    parts.push_back(grouped(pairs.fresh.directed) + " of " + count_pairs(pairs.all.directed, true));
  if (pairs.all.undirected > 0)
    parts.push_back(grouped(pairs.fresh.undirected) + " of " +
                    count_pairs(pairs.all.undirected, false));
  std::string summary = fmt::format("Tested in the last {}: {}", span, join(parts, " and "));
  if (pairs.never_tested.total() > 0) summary += "; never tested: " + pairs.never_tested.text();
  if (pairs.fresh.total() < pairs.all.total()) summary += ". Add --list stale to see the others";
  return summary + ".";
}

}  // namespace

HistoryCoverage history_coverage(const AttemptTable& table, const std::set<std::string>& replaced,
                                 const HistoryOptions& options, std::size_t max_listed) {
  const Candidates candidates{table, replaced, options.filter};
  const std::vector<Tested> tested = tested_pairs(table, options.now);
  auto next = tested.begin();
  HistoryCoverage coverage;
  Freshness pairs;
  std::vector<Tested> stale;
  const std::uint64_t devices = table.devices().size();
  for (std::uint64_t position = 0; position < devices * devices; ++position) {
    Tested all{{static_cast<DeviceIndex>(position / devices),
                static_cast<DeviceIndex>(position % devices)}};
    const bool met = next != tested.end() && next->pair == all.pair;
    for (; next != tested.end() && next->pair == all.pair; ++next) {
      all.has_result |= next->has_result;
      all.passed |= next->passed;
      all.applicable |= next->applicable;
      all.last = std::max(all.last, next->last);
    }
    if (!candidates.holds(all.pair) || (candidates.is_ruled_out(all.pair) && !all.passed)) continue;
    if (met && !all.applicable) continue;
    ++coverage.pairs;
    const bool directed = candidates.is_directed(all.pair);
    pairs.all.add(directed);
    if (all.last && options.now - *all.last <= options.stale_after) {
      pairs.fresh.add(directed);
      continue;
    }
    if (!all.has_result) pairs.never_tested.add(directed);
    ++(all.has_result ? coverage.not_lately : coverage.never_tested);
    if (all.has_result || coverage.never_tested <= max_listed) stale.push_back(all);
  }
  std::ranges::stable_sort(stale, {}, [](const Tested& one) {
    return std::pair{one.has_result, one.last};
  });
  stale.resize(std::min(stale.size(), max_listed));
  for (const Tested& one : stale) {
    coverage.stalest.push_back({table.device(one.pair.initiator), table.device(one.pair.target),
                                candidates.is_directed(one.pair), one.last});
  }
  coverage.summary = staleness_summary(pairs, options.stale_after);
  return coverage;
}

}  // namespace pairqual::diagnosis
