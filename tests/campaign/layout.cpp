#include "tests/campaign/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/text.hpp"
#include "matrix/plan/pair_plan.hpp"

namespace pairqual::campaign {
namespace {

// A run's time grows with the square of its devices, so large ones are few.
std::pair<std::uint32_t, std::uint32_t> draw_size_range(Random& random) {
  const std::uint64_t place = random.below(1000);
  if (place < 380) return {3, 8};
  if (place < 720) return {9, 16};
  if (place < 940) return {17, 32};
  if (place < 984) return {33, 64};
  if (place < 994) return {65, 255};
  return {256, 256};
}

void draw_size(Random& random, Layout& layout) {
  const auto [fewest, most] = draw_size_range(random);
  while (layout.devices() < fewest || layout.devices() > most) {
    layout.per_host = one_of(random, std::array{1U, 2U, 2U, 3U, 4U, 4U, 8U, 8U});
    layout.hosts = between(random, 1, std::max(1U, most / layout.per_host));
  }
}

void draw_cabling(Random& random, Layout& layout) {
  if (layout.hosts < 2 || random.chance(0.4)) return;
  const bool by_rail = layout.per_host > 1 && random.chance(0.4);
  const std::uint32_t groups = by_rail ? between(random, 1, std::min(layout.hosts / 2, 3U))
                                       : between(random, 2, std::min(layout.hosts, 8U));
  for (DeviceIndex device = 0; device < layout.devices(); ++device) {
    const std::uint32_t group = layout.host_of(device) * groups / layout.hosts;
    layout.leaf_of.push_back(by_rail ? group * layout.per_host + layout.rail_of(device) : group);
  }
  layout.cabling =
      fmt::format("{} leaves by {}", layout.leaf_of.back() + 1, by_rail ? "rail" : "host");
}

void draw_pairs(Random& random, Layout& layout) {
  if (random.chance(layout.devices() > 64 ? 0.25 : 0.55)) return;
  if (layout.hosts > 1 && layout.per_host > 1 && random.chance(0.5)) {
    layout.pair_mode = "rail";
  } else if (layout.devices() > 3) {
    layout.pair_mode =
        fmt::format("sample:{}", between(random, 1, std::min(layout.devices() - 2, 6U)));
  }
}

void draw_cases(Random& random, Layout& layout) {
  constexpr std::size_t max_pairs_for_several_cases = 2100;
  const std::array several{"put.1k,get.1k", "put.1k,put.64k", "put.1k,get.1k,put.64k,get.64k"};
  std::string cases = "put.1k";
  if (layout.planned.size() <= max_pairs_for_several_cases && random.chance(0.55)) {
    layout.quick_level = random.chance(0.4);
    cases = layout.quick_level ? "put.1k,get.1k,put.64k,get.64k,put.concurrent,domains.concurrent"
                               : one_of(random, several);
  }
  layout.cases = split(cases, ',');
}

}  // namespace

std::string Layout::name(DeviceIndex device) const {
  return fmt::format("node{}/mlx5_{}", host_of(device), rail_of(device));
}

DeviceIndex Layout::index_of(const std::string& device) const {
  const DeviceName parts = DeviceName::parse(device);
  return static_cast<DeviceIndex>(to_number(parts.host.substr(4)).value() * per_host +
                                  parts.number().value());
}

CaseSet Layout::large_cases() const {
  CaseSet large = 0;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (!cases[index].ends_with(".1k")) large |= 1U << index;
  }
  return large;
}

std::uint32_t Layout::case_index(std::string_view case_name) const {
  const auto found = std::ranges::find(cases, case_name);
  if (found == cases.end()) throw std::logic_error(fmt::format("{} is not planned", case_name));
  return static_cast<std::uint32_t>(found - cases.begin());
}

void Layout::plan() {
  std::vector<DeviceName> all;
  for (DeviceIndex device = 0; device < devices(); ++device)
    all.push_back(DeviceName::parse(name(device)));
  PairPlan pairs = plan_pairs({.modes = PairModes::parse(pair_mode), .seed = seed}, all,
                              std::vector<std::string>(all.size()));
  planned = std::move(pairs.planned);
  allowed = std::move(pairs.allowed);
}

std::string Layout::text() const {
  return fmt::format("{}x{}, pairs {}, {}, {}", hosts, per_host, pair_mode,
                     quick_level ? "level quick" : join(cases, "+"), cabling);
}

Layout draw_layout(Random& random) {
  Layout layout{.seed = random.below(1'000'000)};
  draw_size(random, layout);
  draw_cabling(random, layout);
  draw_pairs(random, layout);
  layout.plan();
  draw_cases(random, layout);
  return layout;
}

}  // namespace pairqual::campaign
