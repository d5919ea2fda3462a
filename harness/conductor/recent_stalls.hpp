// The stalls that each pair and each device has had since it last passed. They tell which attempts
// are likely to stall too. This only saves time: it blames nothing, and skips no planned attempt.
#pragma once

#include <map>
#include <set>

#include "matrix/records/attempt.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual {

class RecentStalls {
 public:
  explicit RecentStalls(std::size_t devices) : passed_(devices) {}

  // It may be told of one stall twice: when it is certain, and when its attempt has ended.
  void note_stall(Pair pair) { note_wait(pair, true); }
  void note(Pair pair, const Attempt& attempt);

  // The pair or its reverse has stalled, or one of its devices has with two peers.
  [[nodiscard]] bool expects_stall(Pair pair) const;
  // One of its devices has never passed in that role, and has stalled with so many peers that a
  // retest would add nothing. The pair has had no other kind of fault.
  [[nodiscard]] bool explains(Pair pair) const;

 private:
  enum class Passed : std::uint8_t { never, before_a_stall, last };
  struct Peers {
    std::set<DeviceIndex> waited_for;  // until a stall, or until the device gave up
    std::set<DeviceIndex> stalled;
  };

  void note_wait(Pair pair, bool stalled);
  void note_pass(Pair pair);
  [[nodiscard]] bool is_suspect(DeviceIndex device, End role) const;

  std::set<Pair> with_other_faults_;
  std::map<Pair, bool> expected_;               // of pairs that have stalled, and their reverses
  std::map<DeviceIndex, PerEnd<Peers>> peers_;  // by role; only of devices that have stalled
  std::vector<PerEnd<Passed>> passed_;          // by device and role
};

}  // namespace pairqual
