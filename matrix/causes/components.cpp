#include "matrix/causes/components.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/sorted.hpp"

namespace pairqual::diagnosis {
namespace {

// The share of all faults that each part is expected to have, by Part. That of a cut is for one
// along hosts, rails or switches.
constexpr std::array shares{0.4, 0.3, 0.03, 0.1, 0.05, 0.05, 0.05, 0.002, 0.1, 0.1};

double price_of(Part part, std::size_t candidates) {
  return std::log(static_cast<double>(std::max<std::size_t>(candidates, 1)) /
                  shares.at(static_cast<std::size_t>(part)));
}

std::uint64_t key_of(Part part, DeviceIndex first, DeviceIndex second) {
  return std::uint64_t{static_cast<std::uint8_t>(part)} << 56U | std::uint64_t{first} << 28U |
         second;
}

PairSet tested_pairs(const Outcomes& outcomes) {
  PairSet pairs{outcomes.table().devices().size()};
  outcomes.for_each([&](const Result& result) { pairs.insert(unordered(result.link.pair)); });
  return pairs;
}

// Those that are no pair, host or leaf, and not all of the fabric.
Groups islands_of(const PairSet& tested, const Groups& hosts, const Groups& leaves) {
  const auto joined = members_of(connected_groups(tested.device_count(), tested.list()));
  const auto is_single = [](const auto& island) { return island.size() == 1; };
  Groups islands(tested.device_count(), no_group);
  if (std::ranges::count_if(joined, std::not_fn(is_single)) < 2) return islands;
  const auto known = std::array{members_of(hosts), members_of(leaves)};
  for (const std::vector<DeviceIndex>& island : joined) {
    if (island.size() < 3 || contains(known[0], island) || contains(known[1], island)) continue;
    for (const DeviceIndex device : island) islands[device] = island.front();
  }
  return islands;
}

// Whether it has just the pairs of another component, which then stands for it.
bool is_another(const Component& one, std::size_t leaves) {
  const auto size = [&](DeviceIndex group) { return std::ranges::count(*one.groups, group); };
  const bool two_leaves = leaves == 2 && size(no_group) == 0;  // which make a cut
  switch (one.part) {
    case Part::host:
    case Part::leaf: return size(one.first) == 1 || size(one.first) == std::ssize(*one.groups);
    case Part::uplinks: return size(one.first) == 1 || two_leaves;
    case Part::route: return size(one.first) + size(one.second) == 2 || two_leaves;
    default: return false;
  }
}

}  // namespace

void PassTimes::add(const Result& pass) {
  if (pass.times > 1)
    further_.emplace_back(ticks_.size(),
                          (further_.empty() ? 0 : further_.back().second) + pass.times - 1);
  ticks_.push_back(pass.tick);
}

double PassTimes::count(std::vector<Tick>::const_iterator first,
                        std::vector<Tick>::const_iterator end) const {
  const auto before = [&](std::vector<Tick>::const_iterator at) {
    const auto place = static_cast<std::uint32_t>(at - ticks_.begin());
    const auto next = std::ranges::lower_bound(further_, std::pair{place, 0U});
    return static_cast<double>(place) + (next == further_.begin() ? 0 : std::prev(next)->second);
  };
  return before(end) - before(first);
}

std::optional<Way> Component::way_of(Link link) const {
  if (is_everywhere()) return Way::both;
  const DeviceIndex from = (*groups)[link.pair.initiator];
  const DeviceIndex to = (*groups)[link.pair.target];
  bool inside = from == first || to == first;
  if (part == Part::pair || part == Part::route)
    inside = std::min(from, to) == first && std::max(from, to) == second;
  if (part == Part::uplinks) inside = inside && from != to;
  if (part == Part::cut) inside = crosses(*groups, link.pair);
  if (!inside) return std::nullopt;
  if (link.undirected || from == to) return Way::both;
  return (part == Part::cut ? from < to : from == first) ? Way::out : Way::in;
}

std::vector<DeviceIndex> Component::members() const {
  std::vector<DeviceIndex> members;
  for (DeviceIndex device = 0; groups && device < groups->size(); ++device) {
    const DeviceIndex group = (*groups)[device];
    if (part == Part::cut ? group != no_group : group == first || group == second)
      members.push_back(device);
  }
  return members;
}

template <class Visit>
void Components::for_each_key(Pair pair, Visit visit) const {
  const auto visit_level = [&](Part each, std::optional<Part> outward,
                               std::optional<Part> between) {
    const Groups& groups = *groups_of(each);
    const DeviceIndex low = std::min(groups[pair.initiator], groups[pair.target]);
    const DeviceIndex high = std::max(groups[pair.initiator], groups[pair.target]);
    if (low == no_group) return;
    visit(each, low, low);
    if (low == high) return;
    if (outward) visit(*outward, low, low);
    if (high == no_group) return;
    visit(each, high, high);
    if (outward) visit(*outward, high, high);
    if (between) visit(*between, low, high);
  };
  visit_level(Part::device, std::nullopt, Part::pair);
  visit_level(Part::host, std::nullopt, std::nullopt);
  visit_level(Part::leaf, Part::uplinks, Part::route);
  visit_level(Part::island, std::nullopt, std::nullopt);
}

const std::shared_ptr<const Groups>& Components::groups_of(Part part) const {
  if (part <= Part::device) return devices_;
  if (part == Part::island) return islands_;
  return part == Part::host ? hosts_ : leaves_;
}

Components::Components(const Outcomes& outcomes, const std::set<DeviceIndex>& suspects)
    : outcomes_{outcomes},
      hosts_{std::make_shared<Groups>(groups_by(host_name_of, outcomes.table()))},
      leaves_{std::make_shared<Groups>(groups_by(switch_of, outcomes.table()))} {
  Groups each(hosts_->size());
  std::iota(each.begin(), each.end(), 0);
  devices_ = std::make_shared<Groups>(std::move(each));
  std::set<Workout> workouts;
  outcomes.for_each([&](const Result& result) {
    if (!is_loopback(result.link.pair)) workouts.insert(result.workout());
  });
  workouts_ = workouts.size();

  const std::size_t leaves = members_of(*leaves_).size();
  const PairSet tested = tested_pairs(outcomes);
  islands_ = std::make_shared<Groups>(islands_of(tested, *hosts_, *leaves_));
  const auto was_tested = [&](DeviceIndex device) { return outcomes.has_results(device); };
  // How many of each part a fault could be in.
  const std::map<Part, std::size_t> candidates{
      {Part::pair, tested.size()},
      {Part::device, std::ranges::count_if(*devices_, was_tested)},
      {Part::host, members_of(*hosts_).size()},
      {Part::route, leaves * (leaves - 1) / 2},
      {Part::uplinks, leaves},
      {Part::leaf, leaves},
      {Part::island, members_of(*islands_).size()}};
  std::set<std::uint64_t> met;
  for (const Result& result : outcomes.bad()) {
    for_each_key(result.link.pair, [&](Part part, DeviceIndex first, DeviceIndex second) {
      if (!met.insert(key_of(part, first, second)).second) return;
      Component one{part, groups_of(part), first, second, price_of(part, candidates.at(part))};
      if (part == Part::device && suspects.contains(first)) one.price = 0;
      if (part > Part::device && is_another(one, leaves)) return;
      by_key_.emplace(key_of(part, first, second), all_.size());
      all_.push_back(std::move(one));
    });
  }
  for (const Part part : {Part::workload, Part::fabric}) {
    // All pairs of one or two devices are no more than those devices.
    if (devices_->size() <= (part == Part::fabric ? 2 : 1)) continue;
    wide_.push_back(static_cast<ComponentIndex>(all_.size()));
    all_.push_back({.part = part, .price = price_of(part, 1)});
  }
  add_known_cuts();
  gather(0);
}

void Components::add_known_cuts() {
  const AttemptTable& table = outcomes_.table();
  const auto subnets = std::make_shared<Groups>(groups_by(subnet_of, table));
  const auto across = [&](const Result& result) { return crosses(*subnets, result.link.pair); };
  if (!outcomes_.any_good(across)) {
    // Subnets that never meet are common, and the plain reading of nothing passing between them.
    if (devices_->size() > 2 && std::ranges::all_of(outcomes_.bad(), across))
      all_.back().price += price_of(Part::cut, 1);
    list_cut({.part = Part::cut, .groups = subnets, .price = price_of(Part::fabric, 1)});
  }
  for (const Label label : {Label{rail_of}, Label{host_name_of}, Label{switch_of}}) {
    const auto groups = std::make_shared<Groups>(groups_by(label, table));
    // With no two devices on one side, it is the whole fabric.
    if (members_of(*groups).size() < groups->size())
      list_cut({.part = Part::cut, .groups = groups, .price = price_of(Part::cut, 1)});
  }
}

bool Components::list_cut(Component cut) {
  if (members_of(*cut.groups).size() < 2 || !cuts_.insert(*cut.groups).second) return false;
  wide_.push_back(static_cast<ComponentIndex>(all_.size()));
  all_.push_back(std::move(cut));
  return true;
}

void Components::add_cut(Component cut) {
  if (list_cut(std::move(cut))) gather(wide_.back());
}

// Gives the components from `first` on their results.
void Components::gather(ComponentIndex first) {
  std::vector<ComponentIndex> found{first};
  const auto for_each_component = [&](const Result& result, auto visit) {
    if (first == 0) through(result.link, found);
    for (const ComponentIndex index : found) {
      if (const auto way = all_[index].way_of(result.link)) visit(all_[index], *way);
    }
  };
  for (const Result& result : outcomes_.bad()) {
    for_each_component(result, [&](Component& one, Way /*way*/) {
      one.bad.push_back(&result);
      for (const Way way : {Way::both, Way::out, Way::in}) one.passes[{result.workout(), way}];
    });
  }
  outcomes_.for_each_good([&](const Result& result) {
    for_each_component(result, [&](Component& one, Way way) {
      if (const auto own = one.passes.find({result.workout(), way}); own != one.passes.end()) {
        own->second.add(result);
      } else if (!is_loopback(result.link.pair)) {  // which uses no cable, and so clears nothing
        one.passes[{std::nullopt, way}].add(result);
      }
    });
  });
  for (Component& one : std::span{all_}.subspan(first))
    std::erase_if(one.passes, [](const auto& list) { return list.second.ticks().empty(); });
}

void Components::through(Link link, std::vector<ComponentIndex>& found) const {
  found.clear();
  for_each_key(link.pair, [&](Part part, DeviceIndex first, DeviceIndex second) {
    const auto known = by_key_.find(key_of(part, first, second));
    if (known != by_key_.end()) found.push_back(known->second);
  });
  for (const ComponentIndex index : wide_) {
    if (all_[index].way_of(link)) found.push_back(index);
  }
}

ComponentIndex Components::of_device(DeviceIndex device) const {
  return by_key_.at(key_of(Part::device, device, device));
}

}  // namespace pairqual::diagnosis
