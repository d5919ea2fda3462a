// Keeps the senders of one load round in step, as `LoadPhase` describes.
#pragma once

#include <map>
#include <set>

#include "harness/protocol/rank_messages.hpp"

namespace pairqual {

class LoadPhases {
 public:
  explicit LoadPhases(Cluster& cluster) : cluster_{cluster} {}

  // All of a round's senders join before the next attend(). `window` is how long they measure.
  void join(std::uint64_t serial, Route sender, Seconds window);
  void on_answer(PhaseMessage answer);
  // Its attempt has failed or ended, so the others do not wait for it.
  void leave(std::uint64_t serial);
  // Calls the next phase once all have answered. Those that take too long are left behind: they are
  // only told to stop, with the rest, and so take no figure.
  void attend();

 private:
  void call(LoadPhase phase);

  Cluster& cluster_;
  std::map<std::uint64_t, Route> senders_;  // by serial
  std::set<std::uint64_t> awaited_;
  std::set<std::uint64_t> left_behind_;
  LoadPhase called_ = LoadPhase::set_up;
  Seconds window_{};
  Seconds called_at_{};
  Seconds answered_at_{};
};

}  // namespace pairqual
