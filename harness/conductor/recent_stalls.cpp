#include "harness/conductor/recent_stalls.hpp"

#include <algorithm>

namespace pairqual {
namespace {

// A device that gives up sooner than this costs too little time to share its port for.
constexpr Seconds shortest_wait{0.4};
// As many as make the diagnosis name a device in place of its pairs.
constexpr std::size_t peers_that_explain = 5;

}  // namespace

void RecentStalls::note(Pair pair, const Attempt& attempt) {
  if (attempt.outcome == Outcome::pass) return note_pass(pair);
  if (attempt.outcome == Outcome::fail && attempt.fault != FaultKind::stall)
    with_other_faults_.insert(pair);
  // Under load, a stall may be the network's answer to the other pairs.
  if (attempt.outcome != Outcome::fail || attempt.failed_end || attempt.load_round) return;
  const bool gave_up =
      attempt.fault == FaultKind::completion_error || attempt.fault == FaultKind::connect;
  if (attempt.fault == FaultKind::stall || (gave_up && attempt.seconds >= shortest_wait))
    note_wait(pair, !gave_up);
}

void RecentStalls::note_pass(Pair pair) {
  if (const auto entry = expected_.find(pair); entry != expected_.end()) entry->second = false;
  for (const End end : both_ends) {
    passed_[pair[end]][end] = Passed::last;
    if (const auto entry = peers_.find(pair[end]); entry != peers_.end()) entry->second[end] = {};
  }
}

void RecentStalls::note_wait(Pair pair, bool stalled) {
  expected_[pair] = true;
  expected_.try_emplace({pair.target, pair.initiator}, true);
  const PerEnd<bool> suspect{is_suspect(pair.initiator, End::initiator),
                             is_suspect(pair.target, End::target)};
  for (const End end : both_ends) {
    if (suspect[other(end)] && !suspect[end]) continue;  // it says nothing new about this end
    Passed& passed = passed_[pair[end]][end];
    if (passed == Passed::last) passed = Passed::before_a_stall;
    Peers& peers = peers_[pair[end]][end];
    peers.waited_for.insert(pair[other(end)]);
    if (stalled) peers.stalled.insert(pair[other(end)]);
  }
}

bool RecentStalls::is_suspect(DeviceIndex device, End role) const {
  const auto entry = peers_.find(device);
  if (entry == peers_.end() || passed_[device][role] == Passed::last) return false;
  const std::set<DeviceIndex>& one = entry->second.initiator.waited_for;
  const std::set<DeviceIndex>& another = entry->second.target.waited_for;
  return one.size() > 1 || another.size() > 1 ||
         (!one.empty() && !another.empty() && one != another);
}

bool RecentStalls::expects_stall(Pair pair) const {
  const auto entry = expected_.find(pair);
  return (entry != expected_.end() && entry->second) ||
         std::ranges::any_of(both_ends, [&](End end) { return is_suspect(pair[end], end); });
}

bool RecentStalls::explains(Pair pair) const {
  if (with_other_faults_.contains(pair)) return false;
  return std::ranges::any_of(both_ends, [&](End end) {
    const auto entry = peers_.find(pair[end]);
    return entry != peers_.end() && passed_[pair[end]][end] == Passed::never &&
           entry->second[end].stalled.size() >= peers_that_explain;
  });
}

}  // namespace pairqual
