#include "matrix/trends/pair_groups.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

namespace pairqual::trends {
namespace {

class GroupMaker {
 public:
  GroupMaker(const SpeedTable& table, const TrackList& tracks) : table_{table}, tracks_{tracks} {}

  void add_paths_and_pairs() {
    std::vector<std::pair<std::pair<DeviceIndex, DeviceIndex>, TrackIndex>> ways;
    kinds.emplace_back();
    for (const TrackIndex track : tracks_) {
      const Pair pair = table_.tracks[track].pair;
      kinds.back().push_back({.scope = SlowScope::path, .tracks = {track}});
      ways.emplace_back(std::minmax(pair.initiator, pair.target), track);
    }
    std::ranges::sort(ways);
    kinds.emplace_back();
    for (auto first = ways.begin(); first != ways.end();) {
      PairGroup group{.scope = SlowScope::pair};
      for (const auto ends = first->first; first != ways.end() && first->first == ends; ++first)
        group.tracks.push_back(first->second);
      add(std::move(group));
    }
  }

  void add_all() {
    kinds.emplace_back();
    add({.tracks = tracks_});
  }

  void add_keyed(SlowScope scope, std::optional<End> role) {
    struct Gathered {
      TrackList tracks;
      std::uint32_t peer = DeviceTraits::unknown;
      bool several_peers = false;
    };
    std::map<std::uint32_t, Gathered> by_key;
    const auto gather = [&](TrackIndex index, std::uint32_t own, std::uint32_t peer) {
      // Only what leaves a switch shows its uplinks.
      if (own == DeviceTraits::unknown || (scope == SlowScope::leaf_switch && own == peer)) return;
      Gathered& group = by_key[own];
      if (group.tracks.empty() || group.tracks.back() != index) group.tracks.push_back(index);
      if (scope == SlowScope::device && peer == own) return;
      group.several_peers |= group.peer != DeviceTraits::unknown && group.peer != peer;
      group.peer = peer;
    };
    for (const TrackIndex index : tracks_) {
      const Track& track = table_.tracks[index];
      if (role && track.undirected) continue;
      const std::uint32_t initiator = key_of(table_, scope, track.pair.initiator);
      const std::uint32_t target = key_of(table_, scope, track.pair.target);
      if (role != End::target) gather(index, initiator, target);
      if (role != End::initiator) gather(index, target, initiator);
    }
    kinds.emplace_back();
    for (auto& [key, group] : by_key) {
      // With one peer, it could as well be that peer.
      if (group.several_peers || group.peer == key)
        add({scope, role, key, std::move(group.tracks)});
    }
  }

  std::vector<std::vector<PairGroup>> kinds;

 private:
  void add(PairGroup group) {
    std::uint64_t digest = 0;
    for (const TrackIndex track : group.tracks) {
      digest = (digest + track + 1) * 0x9e3779b97f4a7c15U;
      digest ^= digest >> 32U;
    }
    if (group.tracks.size() > 1 && seen_.insert(digest).second)
      kinds.back().push_back(std::move(group));
  }

  const SpeedTable& table_;
  const TrackList& tracks_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace

std::vector<std::vector<PairGroup>> groups_of(const SpeedTable& table, const TrackList& tracks) {
  GroupMaker maker{table, tracks};
  maker.add_paths_and_pairs();
  maker.add_all();
  for (const SlowScope scope : {SlowScope::device, SlowScope::host, SlowScope::model}) {
    maker.add_keyed(scope, std::nullopt);
    for (const End role : both_ends) maker.add_keyed(scope, role);
  }
  maker.add_keyed(SlowScope::rail, std::nullopt);
  maker.add_keyed(SlowScope::leaf_switch, std::nullopt);
  return std::move(maker.kinds);
}

std::uint32_t key_of(const SpeedTable& table, SlowScope scope, DeviceIndex device) {
  const DeviceTraits& traits = table.devices[device];
  switch (scope) {
    case SlowScope::device: return device;
    case SlowScope::host: return traits.host;
    case SlowScope::model: return traits.model;
    case SlowScope::leaf_switch: return traits.leaf_switch;
    case SlowScope::rail: return traits.rail;
    default: return DeviceTraits::unknown;
  }
}

std::vector<DeviceIndex> devices_on(const SpeedTable& table, const TrackList& tracks) {
  std::set<DeviceIndex> devices;
  for (const TrackIndex track : tracks) {
    for (const End end : both_ends) devices.insert(table.tracks[track].pair[end]);
  }
  return {devices.begin(), devices.end()};
}

std::vector<DeviceIndex> members_of(const SpeedTable& table, const PairGroup& group) {
  std::vector<DeviceIndex> members = devices_on(table, group.tracks);
  std::erase_if(
      members, [&](DeviceIndex device) { return key_of(table, group.scope, device) != group.key; });
  return members;
}

}  // namespace pairqual::trends
