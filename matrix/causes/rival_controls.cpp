// The controls that tell two rival accounts apart: those whose outcome they expect most
// differently.
#include <algorithm>
#include <cmath>

#include "base/sorted.hpp"
#include "matrix/causes/controls.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr double least_to_learn = 0.01;
constexpr double much_to_learn = 3;

// What one attempt tells two rates apart by, in nats: twice their Bhattacharyya distance.
double to_learn(double one, double other) {
  return -2 * std::log(std::sqrt(one * other) + std::sqrt((1 - one) * (1 - other)));
}

}  // namespace

std::vector<Control> ControlChooser::against(const Cause& cause, const Rival& rival) const {
  std::vector<std::pair<double, Control>> telling;
  std::set<std::pair<Link, CaseIndex>> met;
  std::size_t decisive = 0;
  const auto weigh = [&](Pair pair, const Result& like) {
    if (!allowed_(pair)) return;
    const double risk = risk_now(diagnosis_.spells, diagnosis_.chance, pair, like);
    const double rivals = risk_now(rival.spells, rival.chance, pair, like);
    const double worth = to_learn(risk, rivals);
    if (worth < least_to_learn || room_for(pair, like) == 0) return;
    if (!met.emplace(link_of(pair, like), like.workload).second) return;
    telling.emplace_back(worth, Control{pair, &like, rivals > risk});
    decisive += worth > much_to_learn ? 1 : 0;
  };
  // Each device starts from its own neighbour, so that the controls of many causes can run at once.
  const auto count = static_cast<DeviceIndex>(absent_.size());
  const std::vector<DeviceIndex> devices = devices_to_try(cause, rival);
  const std::vector<const Result*> cases = cases_to_try(cause);
  for (const Result* like : cases) {
    for (DeviceIndex step = 1; step < count && decisive < 2; ++step) {
      for (const DeviceIndex device : devices) {
        weigh({device, (device + step) % count}, *like);
        weigh({(device + step) % count, device}, *like);
      }
    }
  }
  std::vector<Control> controls;
  if (telling.empty()) {
    for (const End end : both_ends) {
      const Pair loop{cause.bad.front()->link.pair[end], cause.bad.front()->link.pair[end]};
      const bool tried =
          outcomes_.table().find_cell(link_of(loop, *cases[0]), cases[0]->workload) != nullptr;
      if (rival.lead < lead_to_name && !tried) controls.push_back({loop, cases[0]});
    }
    return controls;
  }
  const double most =
      std::ranges::max(transformed(telling, [](const auto& one) { return one.first; }));
  std::erase_if(telling, [&](const auto& one) { return one.first < 0.8 * most; });

  const auto wanted = static_cast<std::size_t>(std::ceil((lead_to_be_sure - rival.lead) / most));
  const std::size_t times = std::min(wanted, std::max<std::size_t>(1, times_affordable(*cases[0])));
  for (std::size_t at = 0; at < times; ++at)
    controls.push_back(telling[at % telling.size()].second);
  return controls;
}

// The ends of its first failure, and a few devices of what either side blames.
std::vector<DeviceIndex> ControlChooser::devices_to_try(const Cause& cause,
                                                        const Rival& rival) const {
  const Pair first = cause.bad.front()->link.pair;
  std::vector<DeviceIndex> devices{first.initiator, first.target};
  std::vector<ComponentIndex> blamed = rival.instead;
  blamed.resize(std::min<std::size_t>(blamed.size(), 3));
  blamed.push_back(cause.component);
  for (const ComponentIndex component : blamed) {
    const std::vector<DeviceIndex> members = diagnosis_.components[component].members();
    for (std::size_t at = 0; at < members.size(); at += 1 + members.size() / 5) {
      if (!contains(devices, members[at])) devices.push_back(members[at]);
    }
  }
  return devices;
}

double ControlChooser::risk_now(const Spells& spells, double chance, Pair pair,
                                const Result& like) const {
  const Result attempt{.link = link_of(pair, like), .workload = like.workload};
  double spared = 1 - std::max(chance, 0.002);
  diagnosis_.components.through(attempt.link, through_);
  for (const ComponentIndex component : through_) {
    for (const auto& spell : spells_of(spells, component)) {
      const Way way = *diagnosis_.components[component].way_of(attempt.link);
      if (!spell->ended && spell->acts_on(way, attempt.workout())) spared *= 1 - spell->rate;
    }
  }
  return std::min(1 - spared, 0.99);
}

}  // namespace pairqual::diagnosis
