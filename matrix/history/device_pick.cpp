#include "matrix/history/device_pick.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/sorted.hpp"

namespace pairqual {
namespace {

class Picker {
 public:
  explicit Picker(std::span<const PickCandidate> candidates)
      : candidates_{candidates},
        bad_{candidates.size()},
        passed_{candidates.size()},
        bad_pairs_(candidates.size()) {}

  void add_bad(const std::string& one, const std::string& other) {
    mark(bad_, one, other);
    mark(bad_, other, one);
    for (const std::string& device : {one, other}) {
      for (const DeviceIndex index : standing_for(device)) ++bad_pairs_[index];
    }
  }
  void add_passed(const std::string& one, const std::string& other) { mark(passed_, one, other); }

  std::optional<DevicePick> pick(std::size_t count, bool must_have_passed) {
    must_have_passed_ = must_have_passed;
    std::vector<DeviceIndex> order(candidates_.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](DeviceIndex index) { return bad_.contains({index, index}); });
    std::ranges::stable_sort(order, {}, [&](DeviceIndex index) { return bad_pairs_[index]; });
    DevicePick found{.all_pairs_passed = must_have_passed};
    steps_left_ = 50'000'000;
    if (!extend(found.chosen, order, count)) return std::nullopt;
    std::ranges::sort(found.chosen);
    return found;
  }
  [[nodiscard]] bool gave_up() const { return steps_left_ < 0; }

 private:
  const std::vector<DeviceIndex>& standing_for(const std::string& device) {
    const auto [entry, is_new] = matches_.try_emplace(device);
    for (DeviceIndex index = 0; is_new && index < candidates_.size(); ++index) {
      if (stands_for(candidates_[index].pattern, device)) entry->second.push_back(index);
    }
    return entry->second;
  }

  void mark(PairSet& pairs, const std::string& one, const std::string& other) {
    for (const DeviceIndex near : standing_for(one)) {
      for (const DeviceIndex far : standing_for(other)) {
        if (near == far && one != other) continue;  // the same name on two hosts
        pairs.insert({near, far});
      }
    }
  }

  // `rest` all fit with those chosen so far.
  bool extend(std::vector<std::size_t>& chosen, std::span<const DeviceIndex> rest,
              std::size_t count) {
    if (chosen.size() == count) return true;
    for (; chosen.size() + rest.size() >= count && !gave_up(); rest = rest.subspan(1)) {
      const DeviceIndex next = rest.front();
      std::vector<DeviceIndex> fitting;
      std::ranges::copy_if(rest.subspan(1), std::back_inserter(fitting), [&](DeviceIndex other) {
        return candidates_[next].group == candidates_[other].group &&
               !bad_.contains({next, other}) &&
               (!must_have_passed_ ||
                (passed_.contains({next, other}) && passed_.contains({other, next})));
      });
      steps_left_ -= std::ssize(rest);
      chosen.push_back(next);
      if (extend(chosen, fitting, count)) return true;
      chosen.pop_back();
    }
    return false;
  }

  std::span<const PickCandidate> candidates_;
  std::map<std::string, std::vector<DeviceIndex>> matches_;  // by a device of the history
  PairSet bad_;
  PairSet passed_;
  std::vector<std::size_t> bad_pairs_;  // by candidate, with any peer
  bool must_have_passed_ = false;
  std::int64_t steps_left_ = 0;
};

bool blames_single_devices(const Finding& finding) {
  constexpr std::array of_one{FindingKind::device, FindingKind::initiator, FindingKind::target};
  return finding.severity == Severity::fail && contains(of_one, finding.kind);
}

}  // namespace

std::set<std::string> failing_devices(HistorySelection selection, const HistoryOptions& options) {
  std::set<std::string> blamed;
  for (const Finding& finding : review_history(selection, options).findings) {
    if (blames_single_devices(finding) && finding.excuse.empty())
      blamed.insert(finding.devices.begin(), finding.devices.end());
  }
  return blamed;
}

std::optional<DevicePick> pick_devices(HistorySelection& selection, const HistoryOptions& options,
                                       std::span<const PickCandidate> candidates,
                                       std::size_t count) {
  Picker picker{candidates};
  for (const PairHistory& pair : bad_pairs(selection, options))
    picker.add_bad(pair.initiator, pair.target);
  const Summary summary = review_history(selection, options);
  for (const Finding& finding : summary.findings) {
    const bool stands = finding.excuse.empty() || finding.excuse == "known issue";
    if (!stands || !blames_single_devices(finding)) continue;
    for (const std::string& device : finding.devices) picker.add_bad(device, device);
  }
  for (const PairHealth& pair : summary.pairs) {
    if (pair.passed == 0) continue;
    picker.add_passed(pair.initiator, pair.target);
    if (!pair.directed) picker.add_passed(pair.target, pair.initiator);
  }
  std::optional<DevicePick> found = picker.pick(count, true);
  if (!found) found = picker.pick(count, false);
  if (!found && picker.gave_up())
    throw InputError(
        "--pick: there are too many ways to choose; give fewer devices with --devices");
  return found;
}

}  // namespace pairqual
