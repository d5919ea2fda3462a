// Joins causes that the score keeps apart, but that are one thing to fix.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {
namespace {

// So many join a cause that is there already.
constexpr std::size_t several_pairs = 3;
constexpr double unlikely_by_chance = 1e-3;

void join(Cause& part, Cause& whole) {
  std::ranges::move(std::exchange(part.spells, {}), std::back_inserter(whole.spells));
  add_to_sorted(whole.bad, part.bad);
}

// Each pair that was tried counts as a pass, or as a failure if it is blamed.
std::map<ComponentIndex, Tally> pairs_through(const Components& components,
                                              const std::vector<Cause>& causes, Tally& all) {
  const Outcomes& outcomes = components.outcomes();
  PairSet tried{outcomes.table().devices().size()};
  PairSet blamed = tried;
  outcomes.for_each([&](const Result& result) { tried.insert(unordered(result.link.pair)); });
  for (const Cause& cause : causes) {
    const Component& one = components[cause.component];
    if (one.part == Part::pair && !cause.may_be_chance()) blamed.insert({one.first, one.second});
  }
  std::map<ComponentIndex, Tally> tallies;
  std::vector<ComponentIndex> through;
  for (const Pair pair : blamed.size() < several_pairs ? std::vector<Pair>{} : tried.list()) {
    const Tally one = blamed.contains(pair) ? Tally{0, 1} : Tally{1, 0};
    all += one;
    components.through({pair}, through);
    for (const ComponentIndex component : through) tallies[component] += one;
  }
  return tallies;
}

// One bad lane of a bond or of the uplinks fails the pairs that hash to it, always, and no others.
// Gives whether it found a component with so many bad pairs that they are its doing.
bool gather_pairs(const Components& components, std::vector<Cause>& causes) {
  Tally all;
  std::pair<double, ComponentIndex> best{0, 0};
  for (const auto& [component, pairs] : pairs_through(components, causes, all)) {
    const bool blamed =
        pairs.failed >= several_pairs && contains(causes, component, &Cause::component);
    if (!blamed && pairs.failed < many_pairs) continue;
    const double log_p = log_fisher_p(pairs, all - pairs) - std::log(unlikely_by_chance);
    if (blamed || components[component].part < Part::cut)
      best = std::min(best, {blamed ? -HUGE_VAL : log_p, component});
  }
  if (best.first >= 0) return false;
  if (!contains(causes, best.second, &Cause::component)) causes.push_back({best.second});
  Cause& whole = *std::ranges::find(causes, best.second, &Cause::component);
  for (Cause& cause : causes) {
    const Component& one = components[cause.component];
    if (one.part == Part::pair && components[best.second].way_of({{one.first, one.second}}))
      join(cause, whole);
  }
  return true;
}

// A host or a leaf, if each of its devices is blamed, at the same time and in the same way.
void gather_devices(const Components& components, std::vector<Cause>& causes, std::size_t index) {
  const Cause& one = causes[index];
  if (components[one.component].part != Part::device || one.spells.empty()) return;
  const Way way = way_of_all(components[one.component], one.bad);
  const bool goes_on = one.goes_on();
  std::vector<ComponentIndex> through;
  const DeviceIndex device = components[one.component].first;
  components.through({{device, device}}, through);
  for (const ComponentIndex whole : through) {
    const Part part = components[whole].part;
    if (part != Part::host && part != Part::leaf) continue;
    const std::vector<DeviceIndex> members = components[whole].members();
    const auto is_alike = [&](const Cause& other) {
      const Component& own = components[other.component];
      return own.part == Part::device && contains(members, own.first) && !other.spells.empty() &&
             goes_on && other.goes_on() && way_of_all(own, other.bad) == way;
    };
    if (std::cmp_less(std::ranges::count_if(causes, is_alike), members.size())) continue;
    if (!contains(causes, whole, &Cause::component)) causes.push_back({whole});
    Cause& all = *std::ranges::find(causes, whole, &Cause::component);
    for (Cause& other : causes) {
      if (is_alike(other)) join(other, all);
    }
    return;
  }
}

// Bad pairs whose near rival is a device that has passed nothing since are all that it has.
void gather_pairs_of_a_dead_device(const Components& components, std::vector<Cause>& causes) {
  std::map<ComponentIndex, std::vector<Cause*>> by_device;
  for (Cause& cause : causes) {
    const Component& pair = components[cause.component];
    if (pair.part != Part::pair) continue;
    for (const Rival& rival : std::span{cause.rivals}.first(cause.doubts)) {
      const bool its_end = rival.instead.size() == 1 &&
                           components[rival.instead[0]].part == Part::device &&
                           contains(pair.members(), components[rival.instead[0]].first);
      if (its_end &&
          std::ranges::all_of(spells_of(rival.spells, rival.instead[0]),
                              [](const auto& one) { return one->passes == 0 && !one->ended; }))
        by_device[rival.instead[0]].push_back(&cause);
    }
  }
  std::vector<Cause> devices;
  for (const auto& [device, pairs] : by_device) {
    const auto is_taken = [](const Cause* pair) { return pair->spells.empty(); };
    if (pairs.size() < 2 || std::ranges::any_of(pairs, is_taken) ||
        contains(causes, device, &Cause::component))
      continue;
    Cause& whole = devices.emplace_back(Cause{device});
    for (Cause* pair : pairs) join(*pair, whole);
  }
  std::ranges::move(devices, std::back_inserter(causes));
}

bool ran_together(const Result& one, const Result& other) {
  const Attempt& first = *(one.tick <= other.tick ? one : other).row->attempt;
  const Attempt& second = *(one.tick <= other.tick ? other : one).row->attempt;
  return first.time && second.time && *second.time - *first.time < first.seconds;
}

// The passes through the component that are nearest to the spell, before it and after it.
Results passes_around(const Outcomes& outcomes, const Component& component, const Spell& spell) {
  const auto is_spared = [&](const Result& good) {
    const std::optional<Way> way = component.way_of(good.link);
    return way && spell.acts_on(*way, good.workout()) && !spell.lasts_at(good.tick);
  };
  std::size_t after = outcomes.first_good_from(spell.bad.front()->tick);
  std::size_t before = after;
  while (before > 0 && !is_spared(outcomes.good(before - 1))) --before;
  Results around;
  if (before > 0) around.push_back(outcomes.kept_good(before - 1));
  if (!spell.ended) return around;
  while (after < outcomes.passes() && !is_spared(outcomes.good(after))) ++after;
  if (after < outcomes.passes()) around.push_back(outcomes.kept_good(after));
  return around;
}

// Results are in the order of their starts, but a fault also strikes what is running when it comes.
// So a spell takes the failures that ran together with a result at one of its edges.
void widen_edges(const Outcomes& outcomes, const Component& component, Cause& cause) {
  for (std::shared_ptr<const Spell>& spell : cause.spells) {
    if (spell->bad.empty() || (!spell->began && !spell->ended)) continue;
    Results edges = passes_around(outcomes, component, *spell);
    edges.insert(edges.end(), {spell->bad.front(), spell->bad.back()});
    Results beside;
    for (const Result* bad : component.bad) {
      if (!spell->lasts_at(bad->tick) &&
          spell->acts_on(*component.way_of(bad->link), bad->workout()) &&
          std::ranges::any_of(edges, [&](const Result* one) { return ran_together(*bad, *one); }))
        beside.push_back(bad);
    }
    if (beside.empty()) continue;
    Spell wider = *spell;
    add_to_sorted(wider.bad, beside);
    add_to_sorted(cause.bad, beside);
    spell = std::make_shared<Spell>(std::move(wider));
  }
}

// With them, it may have all the failures of a narrower cause.
void take_in_edges(const Components& components, std::vector<Cause>& causes) {
  for (Cause& whole : causes) {
    const std::size_t before = whole.bad.size();
    widen_edges(components.outcomes(), components[whole.component], whole);
    for (Cause& one : whole.bad.size() > before ? std::span{causes} : std::span<Cause>{}) {
      if (components[one.component].part < components[whole.component].part &&
          std::ranges::includes(whole.bad, one.bad))
        one.spells.clear();
    }
  }
}

}  // namespace

bool is_the_outside_of(const Component& one, const Component& whole) {
  if (whole.part != Part::host && whole.part != Part::leaf) return false;
  if (one.part == Part::uplinks) return whole.part == Part::leaf && one.first == whole.first;
  if (one.part != Part::cut) return false;
  const auto sides = members_of(*one.groups);
  return sides.size() == 2 && contains(sides, whole.members());
}

void gather(const Components& components, std::vector<Cause>& causes) {
  take_in_edges(components, causes);
  gather_pairs_of_a_dead_device(components, causes);
  for (std::size_t index = 0; index < causes.size(); ++index)
    gather_devices(components, causes, index);
  for (Cause& whole : causes) {
    for (Cause& one :
         components[whole.component].part > Part::device ? std::span{causes} : std::span<Cause>{}) {
      if (is_the_outside_of(components[one.component], components[whole.component]) &&
          one.goes_on() == whole.goes_on())
        join(one, whole);
    }
  }
  do {
    std::erase_if(causes, [](const Cause& cause) { return cause.spells.empty(); });
  } while (causes.size() > several_pairs && gather_pairs(components, causes));
}

}  // namespace pairqual::diagnosis
