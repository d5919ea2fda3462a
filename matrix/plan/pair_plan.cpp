#include "matrix/plan/pair_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/plan/device_lists.hpp"
#include "matrix/plan/pair_sample.hpp"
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

// The pairs that the flags ask for, before groups and fabrics have their say.
class WantedPairs {
 public:
  WantedPairs(const PairRequest& request, Devices devices, const DeviceLists& lists, PairSet listed)
      : request_{request},
        listed_{std::move(listed)},
        from_{lists.mask(request.from)},
        to_{lists.mask(request.to)},
        one_device_{from_.count() == 1 && std::ranges::equal(from_.words(), to_.words())},
        host_names_{transformed(devices, &DeviceName::host)},
        rail_names_{rail_of_each(request, devices)} {}

  [[nodiscard]] DeviceMask targets_of(DeviceIndex initiator) const {
    const PairModes& modes = request_.modes;
    const std::size_t count = listed_.device_count();
    DeviceMask targets{count};
    if (from_.has(initiator)) targets.add(to_);
    if (request_.both_ways && to_.has(initiator)) targets.add(from_);
    const bool loops_back = targets.has(initiator) && (modes.loopback || may_loop_back(initiator));
    if (!modes.between_devices) targets = DeviceMask{count};
    if (modes.intra_host) targets.keep(hosts_.like(initiator));
    if (modes.inter_host || modes.rail) targets.remove(hosts_.like(initiator));
    if (modes.rail) targets.keep(rails_.like(initiator));
    if (!modes.file.empty()) {
      DeviceMask listed{count};
      listed.add(listed_.targets_of(initiator));
      targets.keep(listed);
    }
    targets.set(initiator, loops_back);
    return targets;
  }

 private:
  [[nodiscard]] bool may_loop_back(DeviceIndex device) const {
    const PairModes& modes = request_.modes;
    if (modes.inter_host || modes.rail) return false;
    return modes.file.empty() ? one_device_ : listed_.contains({device, device});
  }

  const PairRequest& request_;
  PairSet listed_;
  DeviceMask from_;
  DeviceMask to_;
  bool one_device_;
  std::vector<std::string> host_names_;
  std::vector<std::string> rail_names_;
  DevicesByKey<std::string> hosts_{host_names_};
  DevicesByKey<std::string> rails_{rail_names_};
};

// Fills `plan.allowed`, and gives the devices that are a target in it.
DeviceMask allow_pairs(const PairRequest& request, Devices devices,
                       std::span<const std::string> fabrics, const DeviceLists& lists,
                       PairPlan& plan) {
  const std::vector<std::size_t> group_of = group_of_each(request.groups, devices, lists);
  const DevicesByKey<std::size_t> groups{group_of};
  const DevicesByKey<std::string> by_fabric{fabrics};
  const WantedPairs wanted{request, devices, lists,
                           listed_pairs(request, devices, lists, plan.lines_left_out)};
  plan.allowed = PairSet{devices.size()};
  DeviceMask all_targets{devices.size()};
  for (DeviceIndex initiator = 0; initiator < devices.size(); ++initiator) {
    DeviceMask targets = wanted.targets_of(initiator);
    targets.keep(groups.like(initiator));
    const std::size_t in_its_group = targets.count();
    targets.keep(by_fabric.where(
        [&](const std::string& fabric) { return may_meet(fabrics[initiator], fabric); }));
    for (const Pair pair : with_key(request.without_access, &Pair::initiator, initiator))
      targets.set(pair.target, false);
    plan.not_applicable += in_its_group - targets.count();
    plan.allowed.set_targets(initiator, targets.words());
    all_targets.add(targets);
  }
  return all_targets;
}

void keep_one_direction(PairSet& pairs) {
  for (DeviceIndex low = 0; low < pairs.device_count(); ++low) {
    for (const DeviceIndex high : pairs.targets_of(low)) {
      if (low < high) pairs.erase({high, low});
    }
  }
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
  PairPlan plan;
  const DeviceMask targets = allow_pairs(request, devices, fabrics, lists, plan);
  if (request.undirected) keep_one_direction(plan.allowed);
  plan.planned = request.modes.sample
                     ? sample_of(plan.allowed, targets, *request.modes.sample, request.seed)
                     : plan.allowed;
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    if (plan.allowed.contains({device, device})) plan.planned.insert({device, device});
  }
  // Pairs that were asked for by name keep their controls among themselves.
  if (!request.from.empty() || !request.to.empty() || !request.modes.file.empty()) return plan;
  DeviceMask takes_part{devices.size()};
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    takes_part.add(plan.planned.targets_of(device));
    if (plan.planned.count_targets_of(device) > 0) takes_part.set(device);
  }
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    if (!takes_part.has(device)) plan.without_peer.push_back(device);
    plan.allowed.insert({device, device});
  }
  return plan;
}

}  // namespace pairqual
