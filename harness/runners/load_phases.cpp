#include "harness/runners/load_phases.hpp"

namespace pairqual {
namespace {

// A worker that hangs or crashes is reported sooner, so this is for one that is merely very slow.
constexpr Seconds timeout{30};
// For this part of the window all send before any measures, so that the switches' queues are full.
constexpr double settling_share = 0.25;

}  // namespace

void LoadPhases::join(std::uint64_t serial, Route sender, Seconds window) {
  senders_[serial] = sender;
  awaited_.insert(serial);
  called_ = LoadPhase::set_up;
  called_at_ = cluster_.elapsed();
  window_ = window;
}

void LoadPhases::on_answer(PhaseMessage answer) {
  if (answer.phase == called_ && awaited_.erase(answer.serial) > 0)
    answered_at_ = cluster_.elapsed();
}

void LoadPhases::leave(std::uint64_t serial) {
  senders_.erase(serial);
  awaited_.erase(serial);
}

void LoadPhases::attend() {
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

void LoadPhases::call(LoadPhase phase) {
  called_ = phase;
  called_at_ = cluster_.elapsed();
  for (const auto& [serial, route] : senders_) {
    if (left_behind_.contains(serial)) continue;
    cluster_.order(route, PhaseMessage{serial, phase});
    awaited_.insert(serial);
  }
}

}  // namespace pairqual
