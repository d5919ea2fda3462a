#include "matrix/plan/pair_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "matrix/topology/topology.hpp"

namespace pairqual {
namespace {

using Devices = std::span<const DeviceName>;

std::vector<std::size_t> group_of_each(const std::string& groups, Devices devices,
                                       const DeviceLists& lists) {
  std::vector<std::size_t> group_of(devices.size());
  if (groups.empty()) return group_of;
  std::size_t group = 0;
  for (const std::string& list : split(groups, ';')) {
    if (trim(list).empty()) continue;
    ++group;
    for (const DeviceIndex member : lists.indexes(list)) {
      if (std::exchange(group_of[member], group) == 0) continue;
      throw InputError(fmt::format("--groups: {} is in two groups", devices[member].full()));
    }
  }
  // A device that is in no group meets no other.
  for (std::size_t& each : group_of) each = each == 0 ? ++group : each;
  return group_of;
}

std::vector<DeviceIndex> end_in_file(const PairRequest& request, const DeviceLists& lists,
                                     const std::string& word) {
  try {
    return lists.indexes(word);
  } catch (const UnknownDevice&) {
    if (request.file_may_name_others) return {};
    throw;
  }
}

PairSet listed_pairs(const PairRequest& request, Devices devices, const DeviceLists& lists,
                     std::vector<std::size_t>& lines_left_out) {
  PairSet pairs{devices.size()};
  std::size_t number = 0;
  for (std::string line : split(request.file_content, '\n')) {
    ++number;
    line = line.substr(0, line.find('#'));
    const std::size_t both_ways = line.find("<->");
    if (both_ways != std::string::npos) line[both_ways] = ' ';
    if (const std::size_t arrow = line.find("->"); arrow != std::string::npos)
      line[arrow] = line[arrow + 1] = ' ';
    std::vector<std::string> words = split_list(line, " ,;\t\r\"");
    std::erase(words, "");
    if (words.empty() || lower_case(join(words, " ")) == "initiator target") continue;
    try {
      if (words.size() != 2) throw InputError("expected an initiator and a target");
      const std::vector<DeviceIndex> initiators = end_in_file(request, lists, words[0]);
      const std::vector<DeviceIndex> targets = end_in_file(request, lists, words[1]);
      if (initiators.empty() || targets.empty()) lines_left_out.push_back(number);
      for (const DeviceIndex initiator : initiators) {
        for (const DeviceIndex target : targets) {
          // As with --from and --to, lists that merely overlap ask for no loopback.
          if (initiator == target && initiators.size() * targets.size() > 1) continue;
          pairs.insert({initiator, target});
          if (both_ways != std::string::npos) pairs.insert({target, initiator});
        }
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", request.modes.file, number, error.what()));
    }
  }
  return pairs;
}

std::vector<std::string> rail_of_each(const PairRequest& request, Devices devices) {
  std::vector<std::string> rails = request.rails;
  rails.resize(devices.size());
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    rails[device] = rail_of({devices[device].full(), rails[device]});
  }
  return rails;
}

bool fits_modes(const PairModes& modes, bool same_host, bool same_rail) {
  if (!modes.between_devices || (modes.intra_host && !same_host) || (modes.inter_host && same_host))
    return false;
  return !modes.rail || (!same_host && same_rail);
}

// Each device gets `peers` targets, the least targeted first, so each is a target about as often.
PairSet sample_of(const PairSet& candidates, std::uint32_t peers, std::uint64_t seed) {
  const std::size_t count = candidates.device_count();
  std::vector<DeviceIndex> order(count);
  std::iota(order.begin(), order.end(), 0);
  Random random{seed};
  for (std::size_t left = count; left > 1; --left)
    std::swap(order[left - 1], order[random.below(left)]);
  PairSet sample{count};
  std::vector<std::uint32_t> targeted(count);
  for (std::size_t peer = 0; peer < std::min<std::size_t>(peers, count); ++peer) {
    for (std::size_t position = 0; position < count; ++position) {
      std::optional<Pair> best;
      for (std::size_t step = 1; step < count; ++step) {
        const Pair pair{order[position], order[(position + step) % count]};
        if (!candidates.contains(pair) || sample.contains(pair)) continue;
        if (!best || targeted[pair.target] < targeted[best->target]) best = pair;
      }
      if (!best) continue;
      sample.insert(*best);
      ++targeted[best->target];
    }
  }
  return sample;
}

// The pairs of two devices that the flags ask for, before groups and fabrics have their say.
PairSet wanted_pairs(const PairRequest& request, Devices devices, const DeviceLists& lists,
                     const PairSet& listed) {
  const std::vector<bool> from = lists.mask(request.from);
  const std::vector<bool> to = lists.mask(request.to);
  const bool one_device = from == to && std::count(from.begin(), from.end(), true) == 1;

  const PairModes& modes = request.modes;
  const bool has_list = !modes.file.empty();
  const bool may_loop_back = (has_list || one_device) && !modes.inter_host && !modes.rail;
  const std::vector<std::string> rails = rail_of_each(request, devices);
  PairSet wanted{devices.size()};
  for (DeviceIndex a = 0; a < devices.size(); ++a) {
    for (DeviceIndex b = 0; b < devices.size(); ++b) {
      if (!(from[a] && to[b]) && !(request.both_ways && from[b] && to[a])) continue;
      const bool fits =
          a == b ? may_loop_back
                 : fits_modes(modes, devices[a].host == devices[b].host, rails[a] == rails[b]);
      if ((a == b && modes.loopback) || (fits && (!has_list || listed.contains({a, b})))) {
        wanted.insert({a, b});
      }
    }
  }
  return wanted;
}

}  // namespace

PairModes PairModes::parse(std::string_view text) {
  PairModes modes{.between_devices = false};
  for (const std::string& mode : split(text.empty() ? "," : text, ',')) {
    const std::uint64_t peers =
        mode.starts_with("sample:") ? to_number(mode.substr(7)).value_or(0) : 0;
    modes.between_devices = modes.between_devices || mode != "loopback";
    if (mode == "intra-host") {
      modes.intra_host = true;
    } else if (mode == "inter-host") {
      modes.inter_host = true;
    } else if (mode == "rail") {
      modes.rail = true;
    } else if (mode == "loopback") {
      modes.loopback = true;
    } else if (peers > 0 && peers <= UINT32_MAX) {
      modes.sample = static_cast<std::uint32_t>(peers);
    } else if (mode.size() > 1 && mode.front() == '@') {
      modes.file = mode.substr(1);
    } else if (mode != "all") {
      throw_unknown(
          "mode", mode,
          names("all", "intra-host", "inter-host", "rail", "sample:K", "loopback", "@FILE"));
    }
  }
  return modes;
}

bool may_meet(std::string_view fabric, std::string_view other) {
  if (fabric.size() > other.size()) std::swap(fabric, other);
  return fabric.empty() || fabric == other ||
         (other.starts_with(fabric) && other[fabric.size()] == ' ');
}

PairPlan plan_pairs(const PairRequest& request, Devices devices,
                    std::span<const std::string> fabrics, Devices others) {
  const DeviceLists lists{devices, others};
  const std::vector<std::size_t> group_of = group_of_each(request.groups, devices, lists);
  PairPlan plan;
  plan.allowed = wanted_pairs(request, devices, lists,
                              listed_pairs(request, devices, lists, plan.lines_left_out));
  for (const Pair pair : plan.allowed.list()) {
    const bool same_group = group_of[pair.initiator] == group_of[pair.target];
    const bool same_fabric = may_meet(fabrics[pair.initiator], fabrics[pair.target]) &&
                             !std::ranges::binary_search(request.without_access, pair);
    if (!same_group || !same_fabric) plan.allowed.erase(pair);
    if (same_group && !same_fabric) ++plan.not_applicable;
  }
  for (const Pair pair : request.undirected ? plan.allowed.list() : std::vector<Pair>{}) {
    if (pair.initiator < pair.target) plan.allowed.erase({pair.target, pair.initiator});
  }
  plan.planned = request.modes.sample ? sample_of(plan.allowed, *request.modes.sample, request.seed)
                                      : plan.allowed;
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    if (plan.allowed.contains({device, device})) plan.planned.insert({device, device});
  }
  // Pairs that were asked for by name keep their controls among themselves.
  if (!request.from.empty() || !request.to.empty() || !request.modes.file.empty()) return plan;
  std::vector<bool> takes_part(devices.size());
  for (const Pair pair : plan.planned.list())
    takes_part[pair.initiator] = takes_part[pair.target] = true;
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    if (!takes_part[device]) plan.without_peer.push_back(device);
    plan.allowed.insert({device, device});
  }
  return plan;
}

}  // namespace pairqual
