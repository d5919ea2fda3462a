#include "harness/conductor/device_watch.hpp"

#include <fmt/core.h>

namespace pairqual {

std::optional<DeviceProblem> DeviceWatch::observe(const Runner::Ended& ended, End end) {
  // With fewer peers than this, the problem may be those pairs' and not the device's.
  constexpr std::size_t peers_before_retirement = 3;
  const Attempt& attempt = *ended.attempt;
  const DeviceIndex device = ended.task.pair[end];
  if (ended.unkillable[end]) {
    return DeviceProblem{
        Outcome::fail,
        "no longer used: a process that used it is stuck in the kernel and cannot be killed", "",
        FaultKind::hang};
  }
  if (attempt.outcome == Outcome::pass) lost_with_.erase(device);
  if (attempt.failed_end != end ||
      (attempt.fault != FaultKind::hang && attempt.fault != FaultKind::crash))
    return std::nullopt;
  std::set<DeviceIndex>& peers = lost_with_[device];
  peers.insert(ended.task.pair[other(end)]);
  if (peers.size() < peers_before_retirement) return std::nullopt;
  return DeviceProblem{
      Outcome::fail,
      fmt::format(
          "no longer used: its worker hung or crashed with {} peers in a row, most recently {}",
          peers.size(), attempt.reason),
      "", attempt.fault};
}

}  // namespace pairqual
