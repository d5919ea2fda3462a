#include "matrix/outcomes/outcome_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "base/sorted.hpp"

namespace pairqual::diagnosis {

OutcomeMatrix::OutcomeMatrix(const AttemptTable& table, std::vector<Entry> entries,
                             Severity severity)
    : table_{table},
      entries_{std::move(entries)},
      severity_{severity},
      touching_(table.devices().size()),
      members_(table.hosts().size()) {
  for (EntryIndex index = 0; index < entries_.size(); ++index) {
    const Pair pair = entries_[index].link.pair;
    touching_[pair.initiator].push_back(index);
    if (!is_loopback(pair)) touching_[pair.target].push_back(index);
  }
  for (DeviceIndex device = 0; device < touching_.size(); ++device) {
    members_[table.host_of(device)].push_back(device);
  }
}

bool OutcomeMatrix::contains(const Scope& scope, Link link) const {
  const Pair pair = link.pair;
  switch (scope.kind) {
    case FindingKind::path: return pair == (link.undirected ? unordered(scope.pair) : scope.pair);
    case FindingKind::pair: return unordered(pair) == unordered(scope.pair);
    case FindingKind::initiator:
    case FindingKind::target:
      return link.undirected ? touches(pair, scope.device()) : pair[scope.role()] == scope.device();
    case FindingKind::device: return touches(pair, scope.device());
    case FindingKind::host:
      return table_.host_of(pair.initiator) == scope.host ||
             table_.host_of(pair.target) == scope.host;
    case FindingKind::leaf_switch: {
      const bool from = scope.leaf->holds[pair.initiator];
      const bool to = scope.leaf->holds[pair.target];
      return scope.uplinks_only ? from != to : from || to;
    }
    case FindingKind::partition: return crosses(*scope.sides, pair);
    default: return true;
  }
}

EntryList OutcomeMatrix::entries_in(const Scope& scope) const {
  EntryList list;
  if (scope.is_one_pair()) {
    const Pair pair = unordered(scope.pair);
    for (const Link link : {Link{pair}, Link{pair, true}, Link{reversed(pair)}}) {
      add_to_sorted(list, entries_of(link));
    }
  } else if (scope.is_one_device()) {
    list = touching_[scope.device()];
  } else if (scope.kind == FindingKind::host || scope.leaf) {
    for (const DeviceIndex member : devices_of(scope)) {
      list.insert(list.end(), touching_[member].begin(), touching_[member].end());
    }
    sort_unique(list);
  } else {
    list.resize(entries_.size());
    std::iota(list.begin(), list.end(), 0);
  }
  std::erase_if(list, [&](EntryIndex index) { return !contains(scope, entries_[index].link); });
  return list;
}

EntryList OutcomeMatrix::entries_of(Link link) const {
  const auto found = with_key(entries_, &Entry::link, link);
  EntryList list(found.size());
  std::iota(list.begin(), list.end(), static_cast<EntryIndex>(found.data() - entries_.data()));
  return list;
}

std::vector<DeviceIndex> OutcomeMatrix::devices_of(const Scope& scope) const {
  if (scope.is_one_pair()) return {scope.pair.initiator, scope.pair.target};
  if (scope.is_one_device()) return {scope.device()};
  if (scope.kind == FindingKind::host) return members_[scope.host];
  if (scope.leaf) return scope.leaf->members;
  std::vector<DeviceIndex> devices;
  for (DeviceIndex device = 0; scope.sides && device < scope.sides->size(); ++device) {
    if ((*scope.sides)[device] != no_side) devices.push_back(device);
  }
  return devices;
}

std::vector<Scope> OutcomeMatrix::host_scopes() const {
  std::vector<Scope> scopes;
  for (HostIndex host = 0; host < members_.size(); ++host) {
    if (members_[host].size() > 1 && !table_.hosts()[host].empty()) {
      scopes.push_back({.kind = FindingKind::host, .host = host});
    }
  }
  return scopes;
}

std::vector<Pair> OutcomeMatrix::pairs_of(const EntryList& list) const {
  std::vector<Pair> pairs;
  for (const EntryIndex index : list) pairs.push_back(unordered(entries_[index].link.pair));
  sort_unique(pairs);
  return pairs;
}

std::vector<CaseIndex> OutcomeMatrix::cases_of(const EntryList& list) const {
  std::vector<CaseIndex> cases;
  for (const EntryIndex index : list) cases.push_back(entries_[index].workload);
  sort_unique(cases);
  return cases;
}

bool OutcomeMatrix::share_a_device(const EntryList& list) const {
  return list.empty() || std::ranges::any_of(both_ends, [&](End end) {
           const DeviceIndex device = entries_[list.front()].link.pair[end];
           return std::ranges::all_of(
               list, [&](EntryIndex index) { return touches(entries_[index].link.pair, device); });
         });
}

bool OutcomeMatrix::anything_passes() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) {
    return !entry.failing() && !is_loopback(entry.link.pair);
  });
}

OutcomeMatrix failure_matrix(const AttemptTable& table) {
  std::vector<Entry> entries;
  entries.reserve(table.cells().size());
  for (const Cell& cell : table.cells()) {
    Entry entry{.link = cell.link, .workload = cell.workload, .cell = &cell};
    for (const Row& row : cell.rows) {
      const Attempt& attempt = *row.attempt;
      const Tally one{attempt.outcome == Outcome::pass ? 1U : 0U,
                      is_pair_failure(attempt) ? 1U : 0U};
      entry.all += one;
      if (attempt.purpose == Purpose::planned) entry.planned += one;
      if (attempt.purpose == Purpose::retest && one.failed > 0) entry.reproduced = true;
    }
    if (entry.all.total() > 0) entries.push_back(entry);
  }
  return {table, std::move(entries), Severity::fail};
}

}  // namespace pairqual::diagnosis
