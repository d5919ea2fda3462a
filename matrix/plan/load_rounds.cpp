#include "matrix/plan/load_rounds.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "base/random.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_many_to_one_rounds = 12;
constexpr std::uint64_t rounds_seed = 1;

using DeviceIndexes = std::vector<DeviceIndex>;

// A Placement in numbers, since a matching compares a million pairs of them.
struct Spot {
  std::size_t host = 0;
  std::size_t leaf_switch = 0;
  std::size_t rail = 0;
};

std::vector<Spot> spots_of(std::span<const Placement> devices) {
  std::map<std::string, std::size_t> numbers;
  const auto number = [&](const std::string& name) {
    return numbers.try_emplace(name, numbers.size()).first->second;
  };
  std::vector<Spot> spots;
  for (const Placement& device : devices)
    spots.push_back({number(host_of(device)), number(device.leaf_switch), number(rail_of(device))});
  return spots;
}

// The devices of each switch or, where that is unknown, of each host, as first met.
std::vector<DeviceIndexes> neighbourhoods(std::span<const Placement> devices) {
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::vector<DeviceIndexes> all;
  for (DeviceIndex index = 0; index < devices.size(); ++index) {
    const Placement& device = devices[index];
    const std::string host = device.leaf_switch.empty() ? host_of(device) : "";
    const auto [place, added] = places.try_emplace({device.leaf_switch, host}, all.size());
    if (added) all.emplace_back();
    all[place->second].push_back(index);
  }
  return all;
}

template <class T>
void shuffle(std::vector<T>& items, Random& random) {
  for (std::size_t left = items.size(); left > 1; --left)
    std::swap(items[left - 1], items[random.below(left)]);
}

// By device.
std::vector<std::size_t> positions_in(const DeviceIndexes& order) {
  std::vector<std::size_t> positions(order.size());
  for (std::size_t position = 0; position < order.size(); ++position)
    positions[order[position]] = position;
  return positions;
}

// Of the peers that `merit` rates above 0, the best; of equals, the first from `start` on.
template <class Merit>
std::optional<DeviceIndex> best_of(const DeviceIndexes& peers,
                                   const std::vector<std::size_t>& positions, std::size_t start,
                                   Merit merit) {
  const auto turn_of = [&](DeviceIndex peer) {
    return positions[peer] + (positions[peer] < start ? positions.size() : 0);
  };
  std::optional<DeviceIndex> best;
  int highest = 0;
  for (const DeviceIndex peer : peers) {
    const int own = merit(peer);
    if (own > highest || (best && own == highest && turn_of(peer) < turn_of(*best))) {
      highest = own;
      best = peer;
    }
  }
  return best;
}

enum class Span : std::uint8_t { across_switches, within_switches };

class Matcher {
 public:
  Matcher(std::span<const Placement> devices, PairSet pairs)
      : spots_{spots_of(devices)}, unused_{std::move(pairs)} {}

  // Adds a matching, and then its reverse.
  void add(const std::vector<DeviceIndexes>& groups, Span span, Rounds& rounds) {
    DeviceIndexes order;
    for (const DeviceIndexes& group : groups) order.insert(order.end(), group.begin(), group.end());
    const std::vector<Pair> forward = match(order, span);
    std::vector<Pair> backward;
    for (const Pair pair : forward) {
      const Pair reverse{pair.target, pair.initiator};
      if (unused_.contains(reverse)) backward.push_back(reverse);
    }
    keep(forward, rounds);
    keep(backward, rounds);
  }

 private:
  // Neighbours choose one after another from the same place on, so they fill one other group.
  [[nodiscard]] std::vector<Pair> match(const DeviceIndexes& order, Span span) const {
    const std::size_t reach = span == Span::across_switches ? order.size() / 2 : 1;
    const std::vector<std::size_t> positions = positions_in(order);
    std::vector<bool> taken(spots_.size());
    std::vector<Pair> matching;
    for (std::size_t position = 0; position < order.size(); ++position) {
      const DeviceIndex sender = order[position];
      if (taken[sender]) continue;
      const std::size_t start = (position + reach) % order.size();
      const auto target =
          best_of(unused_.targets_of(sender), positions, start, [&](DeviceIndex peer) {
            return peer == sender || taken[peer] ? 0 : merit({sender, peer}, span);
          });
      if (!target) continue;
      taken[sender] = taken[*target] = true;
      matching.push_back({sender, *target});
    }
    return matching;
  }

  [[nodiscard]] int merit(Pair pair, Span span) const {
    const Spot& from = spots_[pair.initiator];
    const Spot& to = spots_[pair.target];
    const bool spans = (from.leaf_switch != to.leaf_switch) == (span == Span::across_switches);
    return 1 + (spans ? 4 : 0) + (from.host != to.host ? 2 : 0) + (from.rail == to.rail ? 1 : 0);
  }

  void keep(const std::vector<Pair>& round, Rounds& rounds) {
    if (round.size() < 2) return;
    for (const Pair pair : round) unused_.erase(pair);
    rounds.push_back(round);
  }

  std::vector<Spot> spots_;
  PairSet unused_;
};

class Gatherer {
 public:
  Gatherer(std::span<const Placement> devices, const PairSet& pairs)
      : spots_{spots_of(devices)}, reversed_{devices.size()}, has_received_(devices.size()) {
    for (const Pair pair : pairs.list()) reversed_.insert({pair.target, pair.initiator});
  }

  std::vector<Pair> next_round(const DeviceIndexes& order) {
    taken_.assign(spots_.size(), false);
    const std::vector<std::size_t> positions = positions_in(order);
    std::vector<Pair> round;
    for (const DeviceIndex target : order) {
      if (taken_[target] || has_received_[target]) continue;
      const DeviceIndexes senders = take_senders(target, positions);
      has_received_[target] = !senders.empty();
      for (const DeviceIndex sender : senders) round.push_back({sender, target});
    }
    return round;
  }

 private:
  // Takes none, and leaves the target free, unless there are two.
  DeviceIndexes take_senders(DeviceIndex target, const std::vector<std::size_t>& positions) {
    taken_[target] = true;
    const DeviceIndexes peers = reversed_.targets_of(target);
    DeviceIndexes senders;
    while (senders.size() < max_senders_to_one) {
      const auto sender = best_of(peers, positions, 0, [&](DeviceIndex peer) {
        return merit({peer, target});
      });
      if (!sender) break;
      taken_[*sender] = true;
      senders.push_back(*sender);
    }
    if (senders.size() >= 2) return senders;
    for (const DeviceIndex sender : senders) taken_[sender] = false;
    taken_[target] = false;
    return {};
  }

  // Those that have had their turn as a target send first, which leaves the others free for theirs.
  [[nodiscard]] int merit(Pair pair) const {
    if (taken_[pair.initiator]) return 0;
    const Spot& from = spots_[pair.initiator];
    const Spot& to = spots_[pair.target];
    return 1 + (from.host != to.host ? 4 : 0) + (from.rail == to.rail ? 2 : 0) +
           (has_received_[pair.initiator] ? 1 : 0);
  }

  std::vector<Spot> spots_;
  PairSet reversed_;  // each target with its initiators
  std::vector<bool> has_received_;
  std::vector<bool> taken_;  // in this round
};

}  // namespace

Rounds disjoint_rounds(std::span<const Placement> devices, const PairSet& pairs) {
  std::vector<DeviceIndexes> groups = neighbourhoods(devices);
  Matcher matcher{devices, pairs};
  Rounds rounds;
  // Hosts are mostly named in the order of their racks, so this crosses switches that are unknown.
  matcher.add(groups, Span::across_switches, rounds);
  matcher.add(groups, Span::within_switches, rounds);
  // Other partners show whether a fault is in a switch or in its first partner.
  Random random{rounds_seed};
  for (int more = 0; more < 2; ++more) {
    shuffle(groups, random);
    for (DeviceIndexes& group : groups) shuffle(group, random);
    matcher.add(groups, Span::across_switches, rounds);
  }
  return rounds;
}

Rounds many_to_one_rounds(std::span<const Placement> devices, const PairSet& pairs) {
  DeviceIndexes order(devices.size());
  std::iota(order.begin(), order.end(), 0);
  Random random{rounds_seed};
  Gatherer gatherer{devices, pairs};
  Rounds rounds;
  while (rounds.size() < max_many_to_one_rounds) {
    shuffle(order, random);
    std::vector<Pair> round = gatherer.next_round(order);
    if (round.empty()) break;
    rounds.push_back(std::move(round));
  }
  return rounds;
}

}  // namespace pairqual
