#include "harness/watch/pair_ages.hpp"
#include "harness/watch/watch_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace pairqual {
namespace {

std::map<std::string, const DeviceInventory*> devices_by_name(const Inventory& inventory) {
  std::map<std::string, const DeviceInventory*> devices;
  for (const HostInventory& host : inventory.hosts) {
    for (const DeviceInventory& device : host.devices) devices[device.name] = &device;
  }
  return devices;
}

std::string address_of(const DeviceInventory& device) {
  return device.lid.value_or(0) == 0 ? device.gid
                                     : fmt::format("{} LID {}", device.gid, *device.lid);
}

// With the devices that are new, and those that have another address.
std::vector<FactChange> changes_between(const Inventory& before, const Inventory& after) {
  std::vector<FactChange> changes = inventory_changes(before, after);
  const auto earlier = devices_by_name(before);
  for (const auto& [name, device] : devices_by_name(after)) {
    const auto old = earlier.find(name);
    if (old == earlier.end()) {
      changes.push_back({name, "device", "absent", "there"});
    } else if (address_of(*old->second) != address_of(*device)) {
      changes.push_back({name, "address", address_of(*old->second), address_of(*device)});
    }
  }
  return changes;
}

}  // namespace

std::string test_of(const RunRecord& round) {
  std::string test;
  for (const Workload& workload : round.workloads) test += workload.digest.str() + " ";
  for (const auto& [name, value] : round.settings) {
    if (name.ends_with("-pattern") ||
        contains(names("min-gbps", "max-latency-us", "allow-skip", "timeout"), name))
      test += fmt::format("{}={} ", name, value);
  }
  return test;
}

std::vector<FactChange> PairAges::turn_to(const RunRecord& round) {
  if (std::exchange(test_, test_of(round)) != test_of(round)) times_.clear();
  if (round.inventories.empty()) return {};
  const Inventory& now = round.inventories.back();
  std::vector<FactChange> changes = changes_between(inventory_ ? *inventory_ : now, now);
  inventory_ = now;
  std::set<std::string_view> changed;
  for (const FactChange& change : changes) changed.insert(change.subject);
  const auto has_changed = [&](std::string_view device) {
    return changed.contains(device) || changed.contains(host_of_device(device));
  };
  if (!changed.empty()) {
    std::erase_if(times_, [&](const auto& entry) {
      return has_changed(entry.first.first) || has_changed(entry.first.second);
    });
  }
  return changes;
}

void PairAges::add(const StoredRun& round) {
  const std::vector<std::string>& cases = round.record.plan.cases;
  for (const Attempt& attempt : round.attempts) {
    if (attempt.case_name == device_check_case) continue;
    PairTimes& times = times_[{attempt.initiator.str(), attempt.target.str()}];
    times.initiator = attempt.initiator;
    times.target = attempt.target;
    // A control runs only one of the pair's cases.
    const bool ends_its_turn =
        attempt.purpose == Purpose::planned && !cases.empty() && attempt.case_name == cases.back();
    if (!ends_its_turn && attempt.outcome != Outcome::fail) continue;
    times.tried = attempt.time;
    // The verdict tells of a skip for a known cause, unless that cause is a known issue.
    if (!attempt.has_result() && attempt.outcome != Outcome::not_applicable &&
        attempt.reason_code != ReasonCode::known_cause)
      continue;
    times.tested = attempt.time;
    times.has_result = attempt.has_result();
  }
}

PairTimes PairAges::of(Interned initiator, Interned target, Timestamp now) const {
  const auto found = times_.find({initiator.str(), target.str()});
  if (found == times_.end() || found->second.tried > now) return {initiator, target};
  return found->second;
}

std::vector<Pair> PairAges::choose(std::span<const Interned> devices,
                                   std::span<const Pair> candidates, std::uint32_t each,
                                   Timestamp now, const std::set<std::string>& in_use) const {
  auto ranked = transformed(candidates, [&](Pair pair) {
    // Pairs that are equally far apart share few devices, so they can run at once.
    const std::size_t apart = (pair.target + devices.size() - pair.initiator) % devices.size();
    const bool may_be_refused =
        in_use.contains(devices[pair.initiator]) || in_use.contains(devices[pair.target]);
    return std::tuple{may_be_refused, of(devices[pair.initiator], devices[pair.target], now).tried,
                      apart, pair};
  });
  std::ranges::sort(ranked);
  // A test of a device with itself is cheap, and must not push one of its peers out.
  std::vector<PerEnd<std::uint32_t>> turns(devices.size());
  std::vector<Pair> chosen;
  for (const auto& entry : ranked) {
    const Pair pair = std::get<Pair>(entry);
    if (pair.initiator != pair.target) {
      if (turns[pair.initiator].initiator == each || turns[pair.target].target == each) continue;
      ++turns[pair.initiator].initiator;
      ++turns[pair.target].target;
    }
    chosen.push_back(pair);
  }
  return chosen;
}

}  // namespace pairqual
