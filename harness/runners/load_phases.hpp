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
  void join(std::uint64_t serial, Route sender, Seconds window) {
    senders_[serial] = sender;
    awaited_.insert(serial);
    called_ = LoadPhase::set_up;
    called_at_ = cluster_.elapsed();
    window_ = window;
  }

  void on_answer(PhaseMessage answer) {
    if (answer.phase == called_ && awaited_.erase(answer.serial) > 0)
      answered_at_ = cluster_.elapsed();
  }

  // Its attempt has failed or ended, so the others do not wait for it.
  void leave(std::uint64_t serial) {
    senders_.erase(serial);
    awaited_.erase(serial);
  }

  // Calls the next phase once all have answered. Those that take too long are left behind: they are
  // only told to stop, with the rest, and so take no figure.
  void attend() {
    if (senders_.empty()) return;
    const Seconds now = cluster_.elapsed();
    if (!awaited_.empty() && now - called_at_ < timeout + window_) return;
    left_behind_.merge(awaited_);
    if (called_ == LoadPhase::set_up) return call(LoadPhase::send);
    if (called_ == LoadPhase::send) {
      if (now - answered_at_ >= settling_share * window_) call(LoadPhase::measure);
      return;
    }
    left_behind_.clear();
    call(LoadPhase::stop);
    senders_.clear();
    awaited_.clear();
  }

 private:
  // A worker that hangs or crashes is reported sooner, so this is for one that is merely very slow.
  static constexpr Seconds timeout{30};
  // For this part of the window all send before any measures, so that the switches' queues are
  // full.
  static constexpr double settling_share = 0.25;

  void call(LoadPhase phase) {
    called_ = phase;
    called_at_ = cluster_.elapsed();
    for (const auto& [serial, route] : senders_) {
      if (left_behind_.contains(serial)) continue;
      cluster_.order(route, PhaseMessage{serial, phase});
      awaited_.insert(serial);
    }
  }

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
