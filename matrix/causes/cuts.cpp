// Finds the sides of a split that no name or topology shows.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/sorted.hpp"
#include "matrix/causes/components.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr int max_passes_over_the_devices = 6;
constexpr double usual_noise = 0.01;
// A device is placed for good once its side is about 400 times likelier than any other.
constexpr double sure_of_a_side = 6;
constexpr double price_of_an_untried_side = 2;
constexpr double price_of_a_failing_side = 8;

class Divider {
 public:
  Divider(const Outcomes& outcomes, const Results& bad)
      : outcomes_{outcomes},
        table_{outcomes.table()},
        failed_with_(table_.devices().size()),
        passed_with_(failed_with_.size()),
        alive_(failed_with_.size()) {
    std::set<Workout> workouts;
    for (const Result* result : bad) workouts.insert(result->workout());
    outcomes.for_each_good([&](const Result& result) {
      if (is_loopback(result.link.pair)) return;
      for (const End end : both_ends) alive_[result.link.pair[end]] = true;
      const bool meanwhile = result.tick >= bad.front()->tick && result.tick <= bad.back()->tick;
      if (!meanwhile || !workouts.contains(result.workout())) return;
      join(passed_with_, result.link.pair);
      if (result.times == 1) return;
      for (const Pair pair : {result.link.pair, reversed(result.link.pair)})
        further_passes_[pair] += result.times - 1;
    });
    for (const Result* result : bad) {
      const Pair pair = result->link.pair;
      if (!is_loopback(pair) && alive_[pair.initiator] && alive_[pair.target])
        join(failed_with_, pair);
    }
  }

  // Right if the split lets nothing through.
  [[nodiscard]] Groups held_together_by_passes() const {
    PairSet failed{alive_.size()};
    std::vector<Pair> passes;
    for (DeviceIndex device = 0; device < alive_.size(); ++device) {
      for (const DeviceIndex peer : failed_with_[device]) failed.insert({device, peer});
      for (const DeviceIndex peer : passed_with_[device]) {
        if (!failed.contains({device, peer})) passes.push_back({device, peer});
      }
    }
    const Groups joined = connected_groups(alive_.size(), passes);
    Groups groups(alive_.size(), no_group);
    for (const Pair pair : passes) groups[pair.initiator] = joined[pair.initiator];
    return groups;
  }

  // Two sides, from the device with the most failures outward.
  [[nodiscard]] Groups kept_apart_by_failures() const {
    Groups groups(alive_.size(), no_group);
    std::vector<std::int64_t> leaning(alive_.size());  // to side 1
    const auto strength = [&](DeviceIndex device) {
      return std::pair{std::abs(leaning[device]), failed_with_[device].size()};
    };
    for (std::optional<DeviceIndex> next; true; next.reset()) {
      for (DeviceIndex device = 0; device < groups.size(); ++device) {
        if (groups[device] != no_group || failed_with_[device].empty()) continue;
        if (!next || strength(device) > strength(*next)) next = device;
      }
      if (!next) return groups;
      groups[*next] = leaning[*next] > 0 ? 1 : 0;
      for (const DeviceIndex peer : failed_with_[*next])
        leaning[peer] += groups[*next] == 0 ? 1 : -1;
    }
  }

  // Moves each device to the side that suits its results best, until none moves.
  [[nodiscard]] Component settle(Groups groups, int passes = max_passes_over_the_devices) const {
    Component cut{.part = Part::cut};
    bool moved = true;
    for (int pass = 0; moved && pass < passes; ++pass) {
      moved = false;
      cut.unplaced.clear();
      const double rate = rate_across(groups);
      std::set<DeviceIndex> sides{groups.begin(), groups.end()};
      sides.erase(no_group);
      for (DeviceIndex device = 0; device < groups.size() && sides.size() > 1; ++device) {
        if (!alive_[device]) continue;
        const auto [side, lead] = best_side(device, groups, sides, rate);
        if (lead < sure_of_a_side) cut.unplaced.push_back(device);
        if (lead > 0) moved = std::exchange(groups[device], side) != side || moved;
      }
    }
    cut.groups = std::make_shared<Groups>(renumbered(groups));
    // A side is one only if it works inside. Otherwise its devices may just be dead.
    for (const std::vector<DeviceIndex>& side : members_of(*cut.groups)) {
      const auto works = [&](DeviceIndex device) {
        return std::ranges::any_of(
            passed_with_[device], [&](DeviceIndex peer) { return groups[peer] == groups[device]; });
      };
      if (std::ranges::any_of(side, works)) continue;
      add_to_sorted(cut.unplaced, side);
      const auto fails_inside = [&](const Result& bad) {
        return contains(side, bad.link.pair.initiator) && contains(side, bad.link.pair.target);
      };
      cut.price += std::ranges::any_of(outcomes_.bad(), fails_inside) ? price_of_a_failing_side
                                                                      : price_of_an_untried_side;
    }
    cut.price += price_of(*cut.groups);
    return cut;
  }

 private:
  using Peers = std::vector<std::vector<DeviceIndex>>;  // by device, once for each result

  static void join(Peers& peers, Pair pair) {
    for (const End end : both_ends) peers[pair[end]].push_back(pair[other(end)]);
  }

  [[nodiscard]] double rate_across(const Groups& groups) const {
    const auto count = [&](const Peers& peers) {
      double across = 1;
      for (DeviceIndex device = 0; device < peers.size(); ++device) {
        for (const DeviceIndex peer : peers[device])
          across += crosses(groups, {device, peer}) ? 1 : 0;
      }
      return across;
    };
    const double failed = count(failed_with_);
    double passed = count(passed_with_);
    for (const auto& [pair, times] : further_passes_) passed += crosses(groups, pair) ? times : 0;
    return std::clamp(failed / (failed + passed), 0.1, 0.99);
  }

  // And by how many nats it leads.
  [[nodiscard]] std::pair<DeviceIndex, double> best_side(DeviceIndex device, const Groups& groups,
                                                         const std::set<DeviceIndex>& sides,
                                                         double rate) const {
    std::vector<double> pull(groups.size());
    for (const bool failed : {true, false}) {
      const double each = failed ? std::log(usual_noise / rate) : -std::log1p(-rate);
      for (const DeviceIndex peer : (failed ? failed_with_ : passed_with_)[device]) {
        if (groups[peer] != no_group) pull[groups[peer]] += each;
      }
    }
    const double each_pass = -std::log1p(-rate);
    for (auto own = further_passes_.lower_bound({device, 0});
         own != further_passes_.end() && own->first.initiator == device; ++own) {
      const DeviceIndex side = groups[own->first.target];
      // One at a time, so that sides with as many passes pull exactly alike.
      for (std::uint32_t left = own->second; side != no_group && left > 0; --left)
        pull[side] += each_pass;
    }
    std::vector<DeviceIndex> ranked{sides.begin(), sides.end()};
    std::partial_sort(
        ranked.begin(), ranked.begin() + 2, ranked.end(),
        [&](DeviceIndex left, DeviceIndex right) { return pull[left] > pull[right]; });
    return {ranked[0], pull[ranked[0]] - pull[ranked[1]]};
  }

  // One device alone is no side.
  [[nodiscard]] Groups renumbered(Groups groups) const {
    for (DeviceIndex device = 0; device < groups.size(); ++device) {
      if (!alive_[device]) groups[device] = no_group;
    }
    Groups numbered(groups.size(), no_group);
    for (const std::vector<DeviceIndex>& side : members_of(groups)) {
      for (const DeviceIndex device : side) numbered[device] = side.size() > 1 ? side[0] : no_group;
    }
    return numbered;
  }

  // Of choosing these sides among all of their sizes. Whole hosts are far fewer to choose from.
  [[nodiscard]] double price_of(const Groups& groups) const {
    std::map<DeviceIndex, double> devices;
    std::map<DeviceIndex, double> hosts;
    std::map<HostIndex, DeviceIndex> side_of_host;
    bool whole_hosts = true;
    for (DeviceIndex device = 0; device < groups.size(); ++device) {
      if (!alive_[device]) continue;
      ++devices[groups[device]];
      const auto [known, is_new] = side_of_host.emplace(table_.host_of(device), groups[device]);
      hosts[groups[device]] += is_new ? 1 : 0;
      whole_hosts = whole_hosts && known->second == groups[device];
    }
    constexpr double share_of_faults = 0.08;
    double all = 0;
    double price = -std::log(share_of_faults);
    for (const auto& side : whole_hosts ? hosts : devices) {
      all += side.second;
      price -= std::lgamma(side.second + 1);
    }
    return price + std::lgamma(all + 2);
  }

  const Outcomes& outcomes_;
  const AttemptTable& table_;
  Peers failed_with_;
  Peers passed_with_;
  std::map<Pair, std::uint32_t> further_passes_;  // that those stand for, under each end
  std::vector<bool> alive_;                       // a device that never passes has no side
};

}  // namespace

std::vector<Component> propose_cuts(const Outcomes& outcomes, const Results& bad,
                                    std::span<const DeviceIndex> one_side) {
  std::set<Pair> pairs;
  for (auto result = bad.begin(); result != bad.end() && pairs.size() < 3; ++result)
    pairs.insert(unordered((*result)->link.pair));
  if (pairs.size() < 3) return {};
  const Divider divider{outcomes, bad};
  if (!one_side.empty()) {
    Groups groups(outcomes.table().devices().size(), 0);
    for (const DeviceIndex device : one_side) groups[device] = 1;
    return {divider.settle(groups, 0), divider.settle(groups)};
  }
  return {divider.settle(divider.held_together_by_passes()),
          divider.settle(divider.kept_apart_by_failures())};
}

}  // namespace pairqual::diagnosis
