#include "matrix/findings/accusation.hpp"

#include <algorithm>

#include "base/sorted.hpp"

namespace pairqual::diagnosis {

FindingKind kind_of(Part part, Way way) {
  switch (part) {
    case Part::pair: return way == Way::both ? FindingKind::pair : FindingKind::path;
    case Part::device:
      if (way == Way::both) return FindingKind::device;
      return way == Way::out ? FindingKind::initiator : FindingKind::target;
    case Part::host: return FindingKind::host;
    case Part::cut: return FindingKind::partition;
    case Part::workload: return FindingKind::workload;
    case Part::island:
    case Part::fabric: return FindingKind::fabric;
    default: return FindingKind::leaf_switch;
  }
}

ResultList results_through(const Outcomes& outcomes, const Component& component) {
  const Row* last = nullptr;
  const auto wanted = [&](const Result& result) {
    const bool again = !result.folded && result.row == last;
    if (again || !component.way_of(result.link)) return false;
    last = result.row;
    return true;
  };
  return outcomes.select(
      component.part <= Part::device ? std::optional{component.first} : std::nullopt, wanted);
}

void ResultRows::add(const Result& result) {
  rows.push_back(result.row);
  if (result.whole != nullptr && wholes_.insert(result.whole).second) rows.push_back(result.whole);
}

std::vector<const Row*> rows_of(const Results& results) {
  ResultRows all;
  for (const Result* result : results) all.add(*result);
  return std::move(all.rows);
}

bool is_one_pair(const Results& results) {
  return std::ranges::all_of(results, [&](const Result* one) {
    return unordered(one->link.pair) == unordered(results.front()->link.pair);
  });
}

Accusation::Accusation(const Diagnosis& diagnosis, const Cause& cause, Spells told, Severity level)
    : outcomes{diagnosis.components.outcomes()},
      component{diagnosis.components[cause.component]},
      severity{level},
      spells{std::move(told)},
      through{results_through(outcomes, component)} {
  for (const auto& spell : spells) add_to_sorted(bad, spell->bad);
  cases = transformed(bad, &Result::workload);
  sort_unique(cases);
  way = way_of_all(component, bad);
}

bool Accusation::has_case(const Result& result) const {
  return std::ranges::binary_search(cases, result.workload);
}

bool Accusation::lasts_at(Tick tick) const {
  return std::ranges::any_of(spells, [&](const auto& spell) { return spell->lasts_at(tick); });
}

bool Accusation::was_spared(const Result& result) const {
  const bool its_way =
      way == Way::both || component.part > Part::device || component.way_of(result.link) == way;
  return !result.bad && its_way && has_case(result) && !is_loopback(result.link.pair);
}

std::vector<DeviceIndex> Accusation::devices() const {
  if (component.part == Part::pair && way == Way::in) return {component.second, component.first};
  if (component.part == Part::island) return {};
  if (component.part != Part::cut) return component.members();
  return Component{Part::cut, std::make_shared<Groups>(sides())}.members();
}

Groups Accusation::sides() const {
  Groups sides = *component.groups;
  std::set<DeviceIndex> reached;
  for (const Result* one : bad) {
    for (const End end : both_ends) reached.insert(sides[one->link.pair[end]]);
  }
  std::ranges::replace_if(
      sides, [&](DeviceIndex side) { return !reached.contains(side); }, no_group);
  return sides;
}

}  // namespace pairqual::diagnosis
