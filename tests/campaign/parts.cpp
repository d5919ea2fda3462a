#include "tests/campaign/parts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/sorted.hpp"

namespace pairqual::campaign {
namespace {

std::optional<std::size_t> way_if(bool out, bool back) {
  if (out) return 0;
  return back ? std::optional<std::size_t>{1} : std::nullopt;
}

}  // namespace

std::optional<std::size_t> Part::way(const Layout& layout, Pair pair) const {
  const DeviceIndex from = pair.initiator;
  const DeviceIndex to = pair.target;
  const std::vector<std::uint32_t>& leaf = layout.leaf_of;
  switch (kind) {
    case Kind::path: return way_if(from == one && to == other, false);
    case Kind::pair: return way_if(from == one && to == other, from == other && to == one);
    case Kind::initiator: return way_if(from == one, false);
    case Kind::target: return way_if(to == one, false);
    case Kind::device: return way_if(from == one, to == one);
    case Kind::host: return way_if(layout.host_of(from) == one, layout.host_of(to) == one);
    case Kind::leaf: return way_if(leaf[from] == one, leaf[to] == one);
    case Kind::uplinks:
      return leaf[from] == leaf[to] ? std::nullopt : way_if(leaf[from] == one, leaf[to] == one);
    case Kind::link:
      return way_if(leaf[from] == one && leaf[to] == other, leaf[from] == other && leaf[to] == one);
    case Kind::partition:
      if (groups[from] == no_group || groups[to] == no_group) return std::nullopt;
      return way_if(groups[from] < groups[to], groups[to] < groups[from]);
    default: return 0;
  }
}

Cover Part::cover(const Layout& layout) const {
  const std::uint32_t count = layout.devices();
  Cover pairs(std::size_t{count} * count);
  for (DeviceIndex from = 0; from < count; ++from) {
    for (DeviceIndex to = 0; to < count; ++to)
      pairs[from * count + to] = from != to && way(layout, {from, to}) ? 1 : 0;
  }
  return pairs;
}

bool Part::has_two_ways() const {
  return kind == Kind::pair || (kind >= Kind::device && kind <= Kind::partition);
}

bool Part::may_loop_back() const {
  return (kind >= Kind::initiator && kind <= Kind::host) || kind >= Kind::one_case;
}

std::string Part::text(const Layout& layout) const {
  const std::string_view word = name_of(kind);
  if (kind <= Kind::pair)
    return fmt::format("{} {} {}", word, layout.name(one), layout.name(other));
  if (kind <= Kind::device) return fmt::format("{} {}", word, layout.name(one));
  if (kind == Kind::host) return fmt::format("host node{}", one);
  if (kind == Kind::link) return fmt::format("link leaf{} leaf{}", one, other);
  if (kind <= Kind::uplinks) return fmt::format("{} leaf{}", word, one);
  if (kind == Kind::one_case) return "case " + layout.cases[one];
  if (kind == Kind::fabric) return "fabric";
  std::string map;
  for (DeviceIndex device = 0; device < layout.devices(); ++device) {
    if (layout.rail_of(device) == 0 && (layout.per_host > 1 || device == 0)) map += ' ';
    map += groups[device] == no_group ? '-' : static_cast<char>('a' + groups[device] % 26);
  }
  return "partition" + map;
}

Cover united(Cover one, const Cover& other) {
  for (std::size_t index = 0; index < one.size(); ++index) one[index] |= other[index];
  return one;
}

Cover both_ways(const Layout& layout, Cover cover) {
  const std::size_t count = layout.devices();
  for (std::size_t from = 0; from < count; ++from) {
    for (std::size_t to = 0; to < from; ++to)
      cover[to * count + from] = cover[from * count + to] |= cover[to * count + from];
  }
  return cover;
}

Cover without(Cover cover, const std::vector<bool>& devices) {
  const std::size_t count = devices.size();
  for (std::size_t device = 0; device < count; ++device) {
    for (std::size_t peer = 0; devices[device] && peer < count; ++peer)
      cover[device * count + peer] = cover[peer * count + device] = 0;
  }
  return cover;
}

PartList::PartList(const Layout& layout) : layout_{layout} {
  const auto add = [&](Kind kind, std::uint32_t one, std::uint32_t other = 0) {
    auto& list = members_[kind];
    if (list.empty() || list.back() != std::pair{one, other}) list.emplace_back(one, other);
  };
  const auto add_split = [&](Split by) { add(Kind::partition, static_cast<std::uint32_t>(by)); };
  const std::vector<std::uint32_t>& leaf = layout.leaf_of;
  for (const auto [from, to] : layout.planned.list()) {
    add(Kind::path, from, to);
    add(Kind::pair, std::min(from, to), std::max(from, to));
    add(Kind::initiator, from);
    add(Kind::target, to);
    if (layout.hosts > 1 && layout.rail_of(from) != layout.rail_of(to)) add_split(Split::rails);
    if (leaf.empty() || leaf[from] == leaf[to]) continue;
    add(Kind::uplinks, leaf[from]);
    add(Kind::uplinks, leaf[to]);
    add(Kind::link, std::min(leaf[from], leaf[to]), std::max(leaf[from], leaf[to]));
  }
  for (DeviceIndex device = 0; device < layout.devices(); ++device) {
    add(Kind::device, device);
    if (layout.hosts > 1) add(Kind::host, layout.host_of(device));
    if (!leaf.empty()) add(Kind::leaf, leaf[device]);
  }
  if (layout.per_host > 1 && layout.hosts > 1) add_split(Split::hosts);
  if (layout.devices() >= 4) add_split(Split::devices);
  for (std::uint32_t index = 0; layout.cases.size() > 1 && index < layout.cases.size(); ++index)
    add(Kind::one_case, index);
  add(Kind::fabric, 0);
  for (auto& entry : members_) sort_unique(entry.second);
}

PartList::Units PartList::units_of(Split by) const {
  return by == Split::hosts ? Units{layout_.hosts, 1} : Units{layout_.devices(), 2};
}

Part PartList::rails() const {
  Part part{Kind::partition, static_cast<std::uint32_t>(Split::rails)};
  for (DeviceIndex device = 0; device < layout_.devices(); ++device)
    part.groups.push_back(layout_.rail_of(device));
  return part;
}

Part PartList::draw(Random& random) const {
  const auto& [kind, list] = *std::next(members_.begin(), between(random, 0, members_.size() - 1));
  const auto [one, other] = one_of(random, list);
  Part part{kind, one, other};
  if (kind != Kind::partition) return part;
  const auto by = static_cast<Split>(one);
  if (by == Split::rails) return rails();
  const Units units = units_of(by);
  std::uint32_t wanted = between(random, units.fewest, units.count / 2);
  for (std::uint32_t left = units.count; left > 0; --left) {
    const std::uint32_t apart = random.below(left) < wanted ? 1 : 0;
    wanted -= apart;
    part.groups.insert(part.groups.end(), layout_.devices() / units.count, apart);
  }
  return part;
}

double PartList::log_chance(const Part& part) const {
  const double of_member =
      -std::log(static_cast<double>(members_.size() * members_.at(part.kind).size()));
  const auto by = static_cast<Split>(part.one);
  if (part.kind != Kind::partition || by == Split::rails) return of_member;
  const Units units = units_of(by);
  const std::uint32_t side = std::accumulate(part.groups.begin(), part.groups.end(), 0U) /
                             (layout_.devices() / units.count);
  const std::uint32_t sizes = units.count / 2 - units.fewest + 1;
  const double subsets = std::lgamma(units.count + 1) - std::lgamma(side + 1) -
                         std::lgamma(units.count - side + 1) -
                         (2 * side == units.count ? std::log(2) : 0);
  return of_member - std::log(sizes) - subsets;
}

void PartList::for_each(const std::function<void(const Part&)>& visit) const {
  for (const auto& [kind, list] : members_) {
    for (const auto& [one, other] : list) {
      if (kind != Kind::partition) {
        visit({kind, one, other});
      } else if (static_cast<Split>(one) == Split::rails) {
        visit(rails());
      }
    }
  }
}

std::optional<Part> PartList::partition(const std::vector<bool>& apart) const {
  const auto side = static_cast<std::size_t>(std::count(apart.begin(), apart.end(), true));
  if (side < 2 || side + 2 > apart.size()) return std::nullopt;
  bool whole_hosts = layout_.per_host > 1;
  for (DeviceIndex device = 0; device < apart.size(); ++device)
    whole_hosts = whole_hosts && apart[device] == apart[device - layout_.rail_of(device)];
  return Part{.kind = Kind::partition,
              .one = static_cast<std::uint32_t>(whole_hosts ? Split::hosts : Split::devices),
              .groups = {apart.begin(), apart.end()}};
}

}  // namespace pairqual::campaign
