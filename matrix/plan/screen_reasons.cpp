#include "matrix/plan/screen_reasons.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pairqual {
namespace {

struct Members {
  std::size_t all = 0;
  std::size_t failing = 0;

  [[nodiscard]] bool all_fail() const { return all > 1 && failing == all; }
};

}  // namespace

ScreenReasons::ScreenReasons(const Screen& screen, std::string_view tested)
    : screen_{screen},
      of_groups_{fmt::format(
          "cause known: {} keeps failing between the groups that these two are in", tested)} {
  std::map<std::string, Members> hosts;
  std::map<std::string_view, Members> switches;
  const std::span<const Placement> places = screen.places();
  for (DeviceIndex device = 0; device < places.size(); ++device) {
    const bool failing = std::ranges::any_of(
        both_ends, [&](End role) { return screen.keeps_failing(device, role); });
    for (Members* members :
         {&hosts[host_of(places[device])], &switches[places[device].leaf_switch]}) {
      ++members->all;
      members->failing += failing ? 1 : 0;
    }
  }
  for (const Placement& place : places) {
    const Members& host = hosts[host_of(place)];
    const Members& leaf = switches[place.leaf_switch];
    std::string where = "on " + place.device;
    if (host.all_fail()) where = "on every device of " + host_of(place);
    if (!place.leaf_switch.empty() && leaf.all_fail() && !(host.all_fail() && host.all >= leaf.all))
      where = "on every device behind " + place.leaf_switch;
    if (!screen.anything_passed()) where = "on every pair";
    of_device_.push_back(fmt::format("cause known: {} keeps failing {}", tested, where));
  }
}

const std::string& ScreenReasons::of(Pair pair) const {
  for (const End end : both_ends) {
    if (screen_.keeps_failing(pair[end], end)) return of_device_[pair[end]];
  }
  return of_groups_;
}

}  // namespace pairqual
