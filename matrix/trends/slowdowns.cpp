// Each group's series is searched for a drop. The drop that explains the most is given its best
// account, its pairs are set aside, and the search begins again on the others.
#include "matrix/trends/slowdowns.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/sorted.hpp"
#include "matrix/trends/followed_changes.hpp"
#include "matrix/trends/successive_drops.hpp"

namespace pairqual::trends {
namespace {

// An account with a freer form has to gain this much more.
constexpr double gain_for_a_freer_form = 3;

struct Account {
  SlowGroup slow;
  double score = 0;  // its gain, less the luck of being picked among its like
};

bool have_common(const std::vector<std::uint32_t>& few, const std::vector<std::uint32_t>& many) {
  return std::ranges::any_of(
      few, [&](std::uint32_t one) { return std::ranges::binary_search(many, one); });
}

// The logarithm of the number of ways to choose them.
double luck_of_choosing(std::size_t some, std::size_t all) {
  const auto count = static_cast<double>(some);
  return gain_for_a_freer_form + count * (1 + std::log(static_cast<double>(all) / count));
}

// How many of the sets, taken in order, cover the pairs that fell and no others.
std::size_t best_prefix(const std::vector<std::vector<Shift>>& sets) {
  std::set<TrackIndex> covered;
  double sum = 0;
  double best = 0;
  std::size_t count = 0;
  for (std::size_t index = 0; index < sets.size(); ++index) {
    for (const Shift& shift : sets[index])
      sum += covered.insert(shift.track).second ? shift.depth : 0;
    if (const double fit = sum * std::abs(sum) / static_cast<double>(covered.size()); fit > best) {
      best = fit;
      count = index + 1;
    }
  }
  return count;
}

class SlowdownSearch {
 public:
  SlowdownSearch(const SpeedTable& table, const TrackList& tracks)
      : table_{table}, tracks_{tracks}, fit_{table, tracks}, kinds_{groups_of(table, tracks)} {}

  // The groups whose own series show a drop, the best first.
  std::vector<Account> drops(double searches) {
    std::vector<Account> found;
    for (const std::vector<PairGroup>& like : kinds_) {
      const auto series_of = [&](std::size_t index) { return fit_.series_of(like[index].tracks); };
      // Pairs are nearly as many and as noisy as paths, so they must not double the false alarms.
      const bool of_pairs = !like.empty() && like.front().scope == SlowScope::pair;
      const std::vector<std::optional<Drop>> own =
          find_drops(like.size(), series_of, of_pairs ? 4 * searches : searches);
      for (std::size_t index = 0; index < like.size(); ++index) {
        const std::optional<Drop>& drop = own[index];
        if (!drop) continue;
        Account account = account_of(like[index], *drop, std::log(like.size()));
        // The series also falls if the other pairs get faster, and a little if all get slower.
        const double depth = mean_depth(shifts_of(table_, account.slow.step));
        if (depth >= least_drop && drop->depth > depth / 4) found.push_back(std::move(account));
      }
    }
    std::ranges::stable_sort(found, std::greater{}, &Account::score);
    return found;
  }

  // The group that showed the drop may be only a part of what fell, or hold more.
  SlowGroup best_account(const Account& first) {
    const Drop drop = first.slow.step.drop;
    Account best = first;
    for (const std::vector<PairGroup>& like : kinds_) {
      for (const PairGroup& group : like) {
        if (have_common(group.tracks, first.slow.group.tracks))
          consider(account_of(group, drop, std::log(like.size())), best);
      }
    }
    const std::vector<Shift> shifts = shifts_of(table_, best.slow.step);
    const bool most_fell = median_depth(shifts) >= least_drop;
    if (!is_one_place(best.slow.group.scope) || !most_fell) {
      if (!most_fell) best.score = -HUGE_VAL;
      consider(some_devices(shifts, drop), best);
      consider(some_pairs(shifts, drop), best);
    } else if (best.slow.group.scope == SlowScope::host) {
      consider(some_devices(shifts, drop), best);
    }
    return std::move(best.slow);
  }

  // `reach`: the pairs that a change may be found to have slowed.
  void complete(SlowGroup& slow, const TrackChanges& changes, const TrackList& reach) {
    if (slow.devices.empty()) slow.devices = members_of(table_, slow.group);
    try_slopes(slow);
    follow_changes(table_, changes, reach, fit_, slow);
    slow.shifts = shifts_of(table_, slow.step);
    keep_to_what_was_measured(slow);
  }

 private:
  Account account_of(const PairGroup& group, const Drop& drop, double luck) {
    SlowGroup slow{.group = group, .step = Step::at_once(group.tracks, drop)};
    slow.gain = fit_.gain_of(slow.step);
    const double score = slow.gain - luck;
    return {std::move(slow), score};
  }

  void consider(Account rival, Account& best) const {
    if (rival.score > best.score && median_depth(shifts_of(table_, rival.slow.step)) >= least_drop)
      best = std::move(rival);
  }

  // Devices that fell together, and have nothing known in common.
  Account some_devices(const std::vector<Shift>& shifts, const Drop& drop) {
    std::map<DeviceIndex, std::vector<Shift>> by_device;
    for (const Shift& shift : shifts) {
      for (const End end : both_ends)
        by_device[table_.tracks[shift.track].pair[end]].push_back(shift);
    }
    std::vector<std::pair<double, DeviceIndex>> order;
    for (const auto& [device, own] : by_device) {
      if (devices_on(table_, transformed(own, &Shift::track)).size() > 2)
        order.emplace_back(-mean_depth(own), device);
    }
    std::ranges::sort(order);
    order.resize(
        best_prefix(transformed(order, [&](const auto& one) { return by_device[one.second]; })));
    std::vector<DeviceIndex> devices;
    for (const auto& one : order) {
      if (is_slow_with_the_others(one.second, by_device[one.second], order))
        devices.push_back(one.second);
    }
    if (devices.empty()) return {.score = -HUGE_VAL};
    std::ranges::sort(devices);
    PairGroup group{.tracks = tracks_};
    std::erase_if(group.tracks,
                  [&](TrackIndex track) { return !have_common(ends_of(track), devices); });
    Account account = account_of(group, drop, luck_of_choosing(devices.size(), by_device.size()));
    account.slow.devices = std::move(devices);
    name_the_devices(table_, tracks_, account.slow);
    return account;
  }

  // Only its pairs with devices outside the set show that it is slow itself.
  [[nodiscard]] bool is_slow_with_the_others(
      DeviceIndex device, std::vector<Shift> shifts,
      const std::vector<std::pair<double, DeviceIndex>>& set) const {
    std::vector<DeviceIndex> others = transformed(set, [](const auto& one) { return one.second; });
    std::erase(others, device);
    std::ranges::sort(others);
    std::erase_if(shifts,
                  [&](const Shift& shift) { return have_common(ends_of(shift.track), others); });
    return median_depth(shifts) >= least_drop;
  }

  Account some_pairs(std::vector<Shift> shifts, const Drop& drop) {
    std::ranges::sort(shifts, std::greater{}, &Shift::depth);
    const std::size_t all = shifts.size();
    shifts.resize(
        best_prefix(transformed(shifts, [](const Shift& one) { return std::vector{one}; })));
    if (shifts.empty()) return {.score = -HUGE_VAL};
    PairGroup group{.scope = SlowScope::pairs, .tracks = transformed(shifts, &Shift::track)};
    std::ranges::sort(group.tracks);
    return account_of(group, drop, luck_of_choosing(shifts.size(), all));
  }

  void try_slopes(SlowGroup& slow) {
    const Drop drop = slow.step.drop;
    double to_beat = slow.gain + gain_for_a_freer_form / 3;
    for (const RunNumber first : {drop.from + 1, (drop.from + drop.until) / 2, drop.until}) {
      for (const RunNumber end : {drop.settled + 1, table_.runs}) {
        if (end <= first + fewest_runs) continue;
        Step slope = Step::at_once(slow.group.tracks, {.from = drop.from, .onset = first});
        slope.ramp = end - first;
        if (const double gain = fit_.gain_of(slope); gain > to_beat) {
          to_beat = slow.gain = gain;
          slow.gradual_since = first;
        }
      }
    }
  }

  // A device is to blame only for what was measured before and since, and with several peers.
  void keep_to_what_was_measured(SlowGroup& slow) const {
    const TrackList measured = transformed(slow.shifts, &Shift::track);
    const std::vector<DeviceIndex> ends = devices_on(table_, measured);
    std::erase_if(slow.devices,
                  [&](DeviceIndex device) { return !std::ranges::binary_search(ends, device); });
    if (measured.size() == 1 || (ends.size() == 2 && !has_loopback(measured))) {
      slow.group = {.scope = measured.size() == 1 ? SlowScope::path : SlowScope::pair,
                    .tracks = measured};
      slow.devices.clear();
    } else if (slow.devices.size() == 1) {
      slow.group.scope = SlowScope::device;
      slow.group.key = slow.devices.front();
    }
  }

  [[nodiscard]] bool has_loopback(const TrackList& tracks) const {
    return std::ranges::any_of(tracks, [&](TrackIndex track) {
      return table_.tracks[track].pair.initiator == table_.tracks[track].pair.target;
    });
  }

  [[nodiscard]] std::vector<DeviceIndex> ends_of(TrackIndex track) const {
    return {table_.tracks[track].pair.initiator, table_.tracks[track].pair.target};
  }

  const SpeedTable& table_;
  TrackList tracks_;
  StepFit fit_;
  std::vector<std::vector<PairGroup>> kinds_;
};

// One cause may cost some pairs more than others, and they are then found in turns. `all`: the
// tracks of the first turn.
void join_to_its_like(const SpeedTable& table, const TrackList& all, SlowGroup slow,
                      std::vector<SlowGroup>& found) {
  const auto is_vague = [](const SlowGroup& one) {
    return one.group.scope == SlowScope::all || one.group.scope == SlowScope::pairs;
  };
  std::vector<SlowGroup> apart;
  for (SlowGroup& other : found) {
    if (!share_a_change(slow, other) &&
        !(began_together(slow, other) && (is_vague(slow) || is_vague(other)))) {
      apart.push_back(std::move(other));
      continue;
    }
    if (slow.group.scope != SlowScope::all && other.group.scope != SlowScope::pairs)
      std::swap(slow, other);
    slow.gain += other.gain;
    add_to_sorted(slow.group.tracks, other.group.tracks);
    std::ranges::copy(other.shifts, std::back_inserter(slow.shifts));
    std::ranges::copy(other.step.starts, std::back_inserter(slow.step.starts));
    if (slow.group.scope == SlowScope::all || other.group.scope == SlowScope::pairs) continue;
    if (slow.group.role != other.group.role) slow.group.role.reset();
    add_to_sorted(slow.devices, other.devices);
    name_the_devices(table, all, slow);
  }
  found = std::move(apart);
  found.push_back(std::move(slow));
}

// A device that fell far more than the many around it has a cause of its own.
void add_deeper_ones(const SpeedTable& table, const TrackChanges& changes, SlowdownSearch& search,
                     std::vector<Account> drops, std::vector<SlowGroup>& found) {
  double wide = 0;
  std::vector<DeviceIndex> named;
  for (const SlowGroup& slow : found) {
    if (is_one_place(slow.group.scope)) {
      add_to_sorted(named, slow.devices);
    } else {
      wide = std::max(wide, median_depth(slow.shifts));
    }
  }
  for (Account& account : drops) {
    SlowGroup& slow = account.slow;
    if (wide == 0 || found.size() == most_slowdowns) return;
    if (slow.group.scope != SlowScope::device && slow.group.scope != SlowScope::host) continue;
    std::vector<Shift> shifts = shifts_of(table, slow.step);
    const std::size_t all = shifts.size();
    std::erase_if(shifts, [&](const Shift& one) { return one.depth < 1.5 * wide + least_drop; });
    if (5 * shifts.size() <= 4 * all || have_common(members_of(table, slow.group), named)) continue;
    const PairGroup group = slow.group;
    search.complete(slow, changes, group.tracks);
    const auto is_one_with = [&](const SlowGroup& other) {
      return began_together(slow, other) || share_a_change(slow, other);
    };
    if (std::ranges::any_of(found, is_one_with)) continue;
    add_to_sorted(named, slow.devices);
    found.push_back(std::move(slow));
  }
}

}  // namespace

bool is_one_place(SlowScope scope) {
  return scope == SlowScope::path || scope == SlowScope::pair || scope == SlowScope::device ||
         scope == SlowScope::host;
}

bool began_together(const SlowGroup& one, const SlowGroup& other) {
  return one.step.drop.onset < other.step.drop.onset + fewest_runs &&
         other.step.drop.onset < one.step.drop.onset + fewest_runs;
}

bool share_a_change(const SlowGroup& one, const SlowGroup& other) {
  return !one.others_took_them_well && !other.others_took_them_well &&
         std::ranges::find_first_of(one.changes, other.changes) != one.changes.end();
}

std::vector<SlowGroup> find_latest_drops(const SpeedTable& table, double searches) {
  if (table.runs < 2 * fewest_runs) return {};
  TrackList open(table.tracks.size());
  std::iota(open.begin(), open.end(), 0);
  std::erase_if(open, [&](TrackIndex track) { return table.tracks[track].samples.size() < 2; });
  if (open.empty()) return {};
  SlowdownSearch whole{table, open};
  std::vector<Account> first_drops = whole.drops(searches);
  if (first_drops.empty()) return {};
  TrackChanges changes(table.tracks.size());
  for (const TrackIndex track : open) {
    if (table.changes_of) changes[track] = table.changes_of(track);
  }
  std::vector<SlowGroup> found;
  const TrackList all = open;
  const auto take = [&](SlowdownSearch& search, const Account& drop) {
    SlowGroup slow = search.best_account(drop);
    search.complete(slow, changes, open);
    std::erase_if(open, [&](TrackIndex track) {
      return std::ranges::binary_search(slow.group.tracks, track);
    });
    join_to_its_like(table, all, std::move(slow), found);
  };
  take(whole, first_drops.front());
  for (std::size_t turn = 1; !open.empty() && turn < most_slowdowns; ++turn) {
    SlowdownSearch rest{table, open};
    const std::vector<Account> drops = rest.drops(searches);
    if (drops.empty()) break;
    take(rest, drops.front());
  }
  add_deeper_ones(table, changes, whole, std::move(first_drops), found);
  return found;
}

std::vector<SlowGroup> find_slowdowns(const SpeedTable& table, double searches) {
  std::vector<SlowGroup> found = find_latest_drops(table, searches);
  add_successive_drops(table, searches, found);
  return found;
}

}  // namespace pairqual::trends
