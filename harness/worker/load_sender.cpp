#include "harness/worker/load_sender.hpp"

namespace pairqual {
namespace {

// Far longer than the conductor waits for any stage, and than it takes to notice a lost rank.
constexpr Seconds conductor_timeout{300};

}  // namespace

LoadSender::LoadSender(const Assignment& assignment, const Ledger& ledger, SupervisorLink& link)
    : assignment_{assignment}, ledger_{ledger}, link_{link} {}

void LoadSender::on_phase(PhaseMessage phase) {
  if (phase.serial != assignment_.serial || phase.phase <= called_) return;
  called_ = phase.phase;
  called_at_ = Clock::now();
}

void LoadSender::update(bool ready_to_post) {
  if (!keeps_sending() || ledger_.halted) return;
  const Seconds window = timed_duration(assignment_.workload);
  if (Clock::now() - called_at_ > conductor_timeout + 2 * window) called_ = LoadPhase::stop;
  if (answered_ == called_ || called_ == LoadPhase::stop || !ready_to_post) return;
  if (called_ != LoadPhase::measure) return answer(called_);
  const Count now{Clock::now(), ledger_.total(&LedgerQueue::completed)};
  if (!opening_) opening_ = now;
  const Seconds taken = now.time - opening_->time;
  if (taken <= window) return;
  completions_per_second_ =
      static_cast<double>(now.completions - opening_->completions) / taken.count();
  answer(LoadPhase::measure);
}

void LoadSender::correct(Measurements& measured) const {
  if (!assignment_.follows_load_phases) return;
  measured.gbps.reset();
  if (!completions_per_second_ || !measured.request_bytes) return;
  measured.gbps = *completions_per_second_ * static_cast<double>(*measured.request_bytes) * 8e-9;
}

void LoadSender::answer(LoadPhase phase) {
  answered_ = phase;
  link_.send(PhaseMessage{assignment_.serial, phase});
}

}  // namespace pairqual
