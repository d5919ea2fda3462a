// Groups: many changes put under the device that they share.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/diff/steps.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual::diffing {
namespace {

constexpr std::size_t max_groups_of_a_kind = 200;
constexpr std::size_t max_group_versions = 4;

bool has_several_peers(const DevicePairs& own, std::span<const Link> links) {
  const auto peer = [&](std::uint32_t index) {
    const Pair pair = links[index].pair;
    return pair.initiator == own.device ? pair.target : pair.initiator;
  };
  return std::ranges::any_of(
      own.pairs, [&](std::uint32_t index) { return peer(index) != peer(own.pairs.front()); });
}

struct Subject {
  DiffScope scope = DiffScope::pair;
  std::vector<DeviceIndex> devices;
  std::uint64_t pairs = 1;
};

// Which subject each changed pair goes under: a device, if three quarters of its pairs changed.
class PairSubjects {
 public:
  PairSubjects(std::span<const Link> links, const std::vector<Link>& tested)
      : tested_{tested}, changed_(tested.size()), owners_(tested.size()) {
    for (const Link link : links) changed_[place_of(link)] = true;
    const auto count = static_cast<std::size_t>(std::ranges::count(changed_, true));
    if (count > 2 && 10 * count > 9 * tested.size()) {
      subjects_.push_back({count == tested.size() ? DiffScope::all : DiffScope::most, {}, count});
      std::ranges::fill(owners_, 0);
      return;
    }
    std::vector<DevicePairs> devices = pairs_by_device(tested);
    std::vector<std::pair<std::ptrdiff_t, std::size_t>> order;
    for (std::size_t index = 0; index < devices.size(); ++index) {
      PairIndexes& pairs = devices[index].pairs;
      const std::size_t others =
          std::erase_if(pairs, [&](std::uint32_t pair) { return !changed_[pair]; });
      if (3 * others <= pairs.size()) order.emplace_back(-std::ssize(pairs), index);
    }
    std::ranges::sort(order);
    for (const auto& entry : order) take(devices[entry.second]);
  }

  [[nodiscard]] Subject of(Link link) const {
    const std::optional<std::size_t> owner = owners_[place_of(link)];
    return owner ? subjects_[*owner] : Subject{.devices = {link.pair.initiator, link.pair.target}};
  }

 private:
  [[nodiscard]] std::size_t place_of(Link link) const {
    return std::ranges::lower_bound(tested_, link) - tested_.begin();
  }

  void take(DevicePairs& device) {
    const std::size_t changed = device.pairs.size();
    std::erase_if(device.pairs, [&](std::uint32_t pair) { return owners_[pair].has_value(); });
    if (!has_several_peers(device, tested_)) return;
    for (const std::uint32_t pair : device.pairs) owners_[pair] = subjects_.size();
    subjects_.push_back({device.scope, {device.device}, changed});
  }

  const std::vector<Link>& tested_;
  std::vector<bool> changed_;
  std::vector<std::optional<std::size_t>> owners_;
  std::vector<Subject> subjects_;
};

void add_outcome(DiffGroup& group, const CaseChange& change) {
  auto like = std::ranges::find_if(group.outcomes, [&](const DiffOutcome& outcome) {
    return outcome.before == change.before && outcome.after == change.after;
  });
  if (like == group.outcomes.end())
    like = group.outcomes.insert(like, {{}, change.before, change.after, change.detail});
  add_once(like->cases, change.workload.empty()
                            ? change.case_name
                            : fmt::format("{} ({})", change.case_name, change.workload));
  ++like->results;
  ++group.results;
}

// The changed versions of each device: its own, then its host's.
class VersionChanges {
 public:
  VersionChanges(std::span<const FactChange> changes, const std::vector<std::string>& devices) {
    std::map<std::string, std::vector<std::string>> by_subject;
    for (const FactChange& change : changes) {
      if (change.what == "boot_id") continue;
      by_subject[change.subject].push_back(
          fmt::format("{} {} -> {}", change.what, change.before, change.after));
    }
    for (const std::string& device : devices) {
      std::vector<std::string>& own = by_device_[device] = by_subject[device];
      for (const std::string& text : by_subject[DeviceName::parse(device).host])
        add_once(own, text);
      for (const std::string& text : own) ++devices_with_[text];
    }
  }

  // Those that fewest other devices had come first.
  [[nodiscard]] std::vector<std::string> shared_by(const std::vector<std::string>& devices) const {
    std::vector<std::string> shared = by_device_.at(devices.front());
    for (const std::string& device : devices) {
      std::erase_if(
          shared, [&](const std::string& text) { return !contains(by_device_.at(device), text); });
    }
    std::ranges::stable_sort(shared, {},
                             [&](const std::string& text) { return devices_with_.at(text); });
    shared.resize(std::min(shared.size(), max_group_versions));
    for (std::string& text : shared) {
      if (devices_with_.at(text) == devices.size() && devices.size() < by_device_.size())
        text += only_here;
    }
    return shared;
  }

 private:
  std::map<std::string, std::vector<std::string>> by_device_;
  std::map<std::string, std::size_t> devices_with_;
};

double largest_change(const DiffGroup& group) {
  double largest = 0;
  for (const DiffSpeed& speed : group.speeds) largest = std::max(largest, std::abs(speed.change));
  return largest;
}

}  // namespace

PairIndexes first_indexes(std::size_t count) {
  PairIndexes indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

std::vector<DevicePairs> pairs_by_device(std::span<const Link> links) {
  constexpr std::array scopes{DiffScope::device, DiffScope::initiator, DiffScope::target};
  std::vector<DevicePairs> all;
  const auto add = [&](DeviceIndex device, std::size_t role, std::uint32_t index) {
    while (all.size() < (device + 1) * scopes.size()) {
      all.push_back({static_cast<DeviceIndex>(all.size() / scopes.size()),
                     scopes.at(all.size() % scopes.size())});
    }
    all[device * scopes.size() + role].pairs.push_back(index);
  };
  for (std::uint32_t index = 0; index < links.size(); ++index) {
    const Link link = links[index];
    if (diagnosis::is_loopback(link.pair)) continue;
    add(link.pair.initiator, 0, index);
    add(link.pair.target, 0, index);
    if (link.undirected) continue;
    add(link.pair.initiator, 1, index);
    add(link.pair.target, 2, index);
  }
  std::erase_if(all, [&](const DevicePairs& own) { return !has_several_peers(own, links); });
  return all;
}

Groups::Groups(std::vector<std::string> names) : names_{std::move(names)} {
  for (const std::string& name : names_) ++host_sizes_[DeviceName::parse(name).host];
}

std::string Groups::device_words(std::span<const DeviceIndex> devices) const {
  const auto listed = texts_of(devices, [&](DeviceIndex device) { return names_[device]; });
  if (listed.size() == 1) return listed.front();
  std::vector<std::string> hosts;
  for (const std::string& name : listed) add_once(hosts, DeviceName::parse(name).host);
  std::size_t on_hosts = 0;
  for (const std::string& host : hosts) on_hosts += host_sizes_.at(host);
  if (on_hosts == listed.size() && hosts.size() < on_hosts && !contains(hosts, ""))
    return fmt::format("all {} devices of {}", listed.size(), list_in_words(hosts, 3));
  return list_in_words(listed, 3);
}

std::string Groups::subject(DiffScope scope, std::span<const DeviceIndex> devices,
                            bool directed) const {
  switch (scope) {
    case DiffScope::all: return "all pairs";
    case DiffScope::most: return "most pairs";
    case DiffScope::device: return device_words(devices);
    case DiffScope::initiator: return device_words(devices) + " as initiator";
    case DiffScope::target: return device_words(devices) + " as target";
    case DiffScope::pair: break;
  }
  return pair_name(names_[devices[0]], names_[devices[1]], directed);
}

DiffGroup* Groups::find(DiffKind kind, DiffScope scope, std::span<const DeviceIndex> devices,
                        bool directed) {
  std::tuple key{kind, scope, directed, std::vector<DeviceIndex>{devices.begin(), devices.end()}};
  if (const auto known = places_.find(key); known != places_.end()) return &groups_[known->second];
  if (scope == DiffScope::pair && ++pair_groups_[kind] > max_groups_of_a_kind) return nullptr;
  places_.emplace(std::move(key), groups_.size());
  return &groups_.emplace_back(
      DiffGroup{kind, scope, subject(scope, devices, directed),
                texts_of(devices, [&](DeviceIndex device) { return names_[device]; })});
}

void Groups::add_outcomes(DiffKind kind, std::span<const CaseChange> changes,
                          std::span<const Link> links, const std::vector<Link>& tested) {
  std::vector<Link> of_pairs;
  for (std::size_t index = 0; index < changes.size(); ++index) {
    if (changes[index].case_name != device_check_case) of_pairs.push_back(links[index]);
  }
  const std::optional<PairSubjects> subjects =
      of_pairs.empty() ? std::nullopt : std::make_optional<PairSubjects>(of_pairs, tested);
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const Link link = links[index];
    const Subject subject = subjects && changes[index].case_name != device_check_case
                                ? subjects->of(link)
                                : Subject{DiffScope::device, {link.pair.initiator}, 0};
    const bool directed = subject.scope != DiffScope::pair || !link.undirected;
    if (DiffGroup* const group = find(kind, subject.scope, subject.devices, directed)) {
      group->pairs = std::max(group->pairs, subject.pairs);
      add_outcome(*group, changes[index]);
    }
  }
}

void Groups::finish(RunDiff& diff) && {
  std::ranges::stable_sort(groups_, {}, [](const DiffGroup& group) {
    const int width = group.devices.empty() ? 0 : group.scope == DiffScope::pair ? 2 : 1;
    return std::tuple{group.kind, width, -largest_change(group)};
  });
  const VersionChanges versions{diff.versions, names_};
  std::map<DiffKind, std::size_t> counts;
  for (DiffGroup& group : groups_) {
    if (++counts[group.kind] > max_groups_of_a_kind) continue;
    const bool moved = group.kind != DiffKind::lost && group.kind != DiffKind::added;
    if (moved) group.versions = versions.shared_by(group.devices.empty() ? names_ : group.devices);
    diff.groups.push_back(std::move(group));
  }
}

}  // namespace pairqual::diffing
