#include "matrix/trends/followed_changes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/sorted.hpp"

namespace pairqual::trends {
namespace {

// A date is chosen to fit, so it may gain this much more than the true cause does.
constexpr double gain_of_a_free_choice = 4;
constexpr std::size_t most_changes_tried = 16;
constexpr std::size_t most_models_tried = 8;

// Which ends of a pair must have the change for it to be slow.
enum class Needs : std::uint8_t { either, initiator, target, both };

// Where a change is taken to do harm.
struct Reach {
  const TrackList* tracks = nullptr;
  std::vector<DeviceIndex> devices;  // ascending; empty for any
  Needs needs = Needs::either;

  [[nodiscard]] bool includes(const Track& track, End end) const {
    return needs != (end == End::initiator ? Needs::target : Needs::initiator) &&
           (devices.empty() || std::ranges::binary_search(devices, track.pair[end]));
  }
};

class ChangeSearch {
 public:
  ChangeSearch(const SpeedTable& table, const TrackChanges& changes, const Drop& drop)
      : table_{table}, changes_{changes}, drop_{drop} {}

  // Those that came about when the pairs slowed down, the commonest first.
  [[nodiscard]] std::vector<ChangeId> near_the_drop(const TrackList& tracks) const {
    std::map<ChangeId, std::size_t> counts;
    for (const TrackIndex track : tracks) {
      for (const Change& change : changes_[track]) {
        const std::span<const Sample> samples = table_.tracks[track].samples;
        const auto first = std::ranges::lower_bound(samples, change.run, {}, &Sample::run);
        const RunNumber last_without = first == samples.begin() ? 0 : std::prev(first)->run;
        if (change.run + fewest_runs >= drop_.until && last_without < drop_.settled + fewest_runs)
          ++counts[change.id];
      }
    }
    std::vector<ChangeId> ids = transformed(counts, [](const auto& count) { return count.first; });
    std::ranges::stable_sort(ids, std::greater{}, [&](ChangeId id) { return counts[id]; });
    ids.resize(std::min(ids.size(), most_changes_tried));
    return ids;
  }

  [[nodiscard]] Step step_of(ChangeId id, const Reach& reach) const {
    Step step{.drop = drop_};
    for (const TrackIndex track : *reach.tracks) {
      std::vector<RunNumber> runs;
      for (const End end : both_ends) {
        const auto run = arrival(id, track, end);
        if (run && reach.includes(table_.tracks[track], end)) runs.push_back(*run);
      }
      if (runs.size() == 2 && reach.needs == Needs::both) {
        step.starts.push_back({track, std::ranges::max(runs)});
      } else if (!runs.empty() && reach.needs != Needs::both) {
        step.starts.push_back({track, std::ranges::min(runs)});
      }
    }
    // The first devices may have got it long before the drop that was seen.
    for (const Step::Start& start : step.starts)
      step.drop.from =
          std::min(step.drop.from, start.run - std::min<RunNumber>(start.run, fewest_runs));
    return step;
  }

  // A row of an imported table gives its version to both ends. So a device has got a change only if
  // it shows on nearly all of its pairs.
  [[nodiscard]] std::vector<DeviceIndex> devices_with(ChangeId id, const Reach& reach) const {
    struct Seen {
      RunNumber first = UINT32_MAX;
      std::size_t with = 0;
      std::size_t without = 0;
    };
    std::map<DeviceIndex, Seen> seen;
    const auto each_end = [&](const auto& visit) {
      for (const TrackIndex index : *reach.tracks) {
        const Track& track = table_.tracks[index];
        for (const End end : both_ends) {
          if (reach.includes(track, end))
            visit(seen[track.pair[end]], track, arrival(id, index, end));
        }
      }
    };
    each_end([](Seen& own, const Track&, std::optional<RunNumber> run) {
      if (run) own = {std::min(own.first, *run), own.with + 1};
    });
    each_end([](Seen& own, const Track& track, std::optional<RunNumber> run) {
      if (!run && track.samples.front().run < own.first && track.samples.back().run >= own.first)
        ++own.without;
    });
    std::vector<DeviceIndex> devices;
    for (const auto& [device, own] : seen) {
      if (own.with > 9 * own.without) devices.push_back(device);
    }
    return devices;
  }

  // Whether pairs outside the step got the change too, some runs ago, and kept their speed.
  [[nodiscard]] bool spares_others(ChangeId id, const Reach& anywhere, const Step& slow) const {
    Step others = step_of(id, anywhere);
    others.drop = {.until = table_.runs};
    std::erase_if(others.starts, [&](const Step::Start& start) {
      return start.run + fewest_runs > table_.runs ||
             std::ranges::binary_search(slow.starts, start.track, {}, &Step::Start::track);
    });
    const std::vector<Shift> shifts = shifts_of(table_, others);
    return !shifts.empty() && median_depth(shifts) < least_drop / 2;
  }

 private:
  [[nodiscard]] std::optional<RunNumber> arrival(ChangeId id, TrackIndex track, End end) const {
    std::optional<RunNumber> run;
    for (const Change& change : changes_[track]) {
      if (change.id == id && change.end == end) run = change.run;
    }
    return run;
  }

  const SpeedTable& table_;
  const TrackChanges& changes_;
  Drop drop_;
};

// The pairs that were found slow come first. Then all devices, and those of each model.
std::vector<Reach> reaches_of(const SpeedTable& table, const TrackList& tracks,
                              const SlowGroup& slow) {
  const auto needs_of = [](std::optional<End> role) {
    if (!role) return Needs::either;
    return role == End::initiator ? Needs::initiator : Needs::target;
  };
  std::vector<Reach> reaches{{&slow.group.tracks, slow.devices, needs_of(slow.group.role)}};
  std::map<std::uint32_t, std::vector<DeviceIndex>> models;
  for (const DeviceIndex device : devices_on(table, tracks))
    models[table.devices[device].model].push_back(device);
  if (models.size() == 1 || models.size() > most_models_tried) models.clear();
  for (const Needs needs : {Needs::either, Needs::initiator, Needs::target, Needs::both}) {
    reaches.push_back({&tracks, {}, needs});
    for (const auto& model : models) reaches.push_back({&tracks, model.second, needs});
  }
  return reaches;
}

// If no device got it on all of its pairs, some may have in one role.
void find_who_got_it(const ChangeSearch& search, ChangeId id, Reach reach, SlowGroup& slow) {
  for (const Needs needs : {reach.needs, Needs::initiator, Needs::target}) {
    reach.needs = needs;
    slow.devices = search.devices_with(id, reach);
    slow.group.role.reset();
    if (slow.devices.empty()) continue;
    if (needs == Needs::initiator) slow.group.role = End::initiator;
    if (needs == Needs::target) slow.group.role = End::target;
    return;
  }
}

}  // namespace

void name_the_devices(const SpeedTable& table, const TrackList& tracks, SlowGroup& slow) {
  const std::vector<DeviceIndex> all = devices_on(table, tracks);
  slow.group.scope = slow.devices.empty() ? SlowScope::pairs : SlowScope::devices;
  if (slow.devices == all) {
    slow.group.scope = SlowScope::all;
    slow.group.role.reset();
    slow.devices.clear();
  }
  if (slow.devices.empty()) return;
  for (const SlowScope scope : {SlowScope::device, SlowScope::host, SlowScope::model}) {
    const std::uint32_t key = key_of(table, scope, slow.devices.front());
    std::vector<DeviceIndex> members = all;
    std::erase_if(members, [&](DeviceIndex one) { return key_of(table, scope, one) != key; });
    if (key == DeviceTraits::unknown || members != slow.devices) continue;
    slow.group.scope = scope;
    slow.group.key = key;
    return;
  }
}

void follow_changes(const SpeedTable& table, const TrackChanges& changes, const TrackList& tracks,
                    StepFit& fit, SlowGroup& slow) {
  const ChangeSearch search{table, changes, slow.step.drop};
  const std::vector<ChangeId> ids = search.near_the_drop(slow.group.tracks);
  if (ids.empty()) return;
  const std::vector<Reach> reaches = reaches_of(table, tracks, slow);
  const Reach* best = nullptr;
  ChangeId best_id = 0;
  double best_gain = slow.gain - gain_of_a_free_choice;
  for (const Reach& reach : reaches) {
    // A later reach has to do clearly better.
    double to_beat = best_gain + (best == nullptr ? 0 : gain_of_a_free_choice);
    for (const ChangeId id : ids) {
      const Step step = search.step_of(id, reach);
      const double gain = fit.gain_of(step);
      if (gain <= to_beat || median_depth(shifts_of(table, step)) < least_drop) continue;
      best = &reach;
      best_id = id;
      to_beat = best_gain = gain;
    }
  }
  if (best == nullptr) return;
  slow.changes = {best_id};
  for (const ChangeId id : ids) {
    if (id != best_id && fit.gain_of(search.step_of(id, *best)) > best_gain - 1)
      slow.changes.push_back(id);
  }
  SlowGroup followed = slow;
  followed.step = search.step_of(best_id, *best);
  followed.gain = best_gain;
  followed.gradual_since.reset();
  followed.group.tracks = transformed(followed.step.starts, &Step::Start::track);
  if (best != reaches.data() || followed.group.tracks != slow.group.tracks) {
    find_who_got_it(search, best_id, *best, followed);
    name_the_devices(table, tracks, followed);
  }
  // That a version harms only one model is no surprise.
  const Reach anywhere{&tracks, {}, best->needs};
  std::vector<ChangeId> own = slow.changes;
  std::erase_if(own, [&](ChangeId id) {
    return best == reaches.data() && followed.group.scope != SlowScope::model &&
           search.spares_others(id, anywhere, followed.step);
  });
  slow.others_took_them_well = own.empty();
  if (own.empty()) return;
  followed.changes = std::move(own);
  slow = std::move(followed);
}

}  // namespace pairqual::trends
