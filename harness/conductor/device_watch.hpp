// Decides when a device has hung or crashed often enough to be retired.
#pragma once

#include <fmt/format.h>

#include <set>

#include "harness/runners/runner.hpp"

namespace pairqual {

class DeviceWatch {
 public:
  // Gives why the device at that end is to be retired, if it is. The attempt must have a result.
  std::optional<DeviceProblem> observe(const Runner::Ended& ended, End end) {
    // With fewer peers than this, the problem may be those pairs' and not the device's.
    // In a GPU's memory it may be the GPU's. The device is then not blamed, and stays for longer,
    // since only its controls in host memory can tell.
    const Attempt& attempt = *ended.attempt;
    const std::size_t peers_before_retirement = attempt.extras->gpus ? 16 : 3;
    const auto retire = [&](std::string reason, std::optional<FaultKind> fault) {
      if (attempt.extras->gpus) return DeviceProblem{.reason = std::move(reason)};
      return DeviceProblem{Outcome::fail, std::move(reason), "", fault};
    };
    const DeviceIndex device = ended.task.pair[end];
    if (ended.unkillable[end]) {
      return retire(
          "no longer used: a process that used it is stuck in the kernel and cannot be killed",
          FaultKind::hang);
    }
    if (attempt.outcome == Outcome::pass) lost_with_.erase(device);
    if (attempt.failed_end != end ||
        (attempt.fault != FaultKind::hang && attempt.fault != FaultKind::crash))
      return std::nullopt;
    std::set<DeviceIndex>& peers = lost_with_[device];
    peers.insert(ended.task.pair[other(end)]);
    if (peers.size() < peers_before_retirement) return std::nullopt;
    return retire(
        fmt::format(
            "no longer used: its worker hung or crashed with {} peers in a row, most recently {}",
            peers.size(), attempt.reason),
        attempt.fault);
  }

 private:
  std::map<DeviceIndex, std::set<DeviceIndex>> lost_with_;  // its peers, since its last pass
};

}  // namespace pairqual
