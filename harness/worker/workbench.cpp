#include "harness/worker/workbench.hpp"

namespace pairqual {
namespace {

constexpr std::size_t most_consequences = 16;

FaultKind kind_of_error_in(Phase phase) {
  if (phase == Phase::connect) return FaultKind::connect;
  return phase == Phase::destroy ? FaultKind::teardown : FaultKind::device_error;
}

}  // namespace

StillWorking Workbench::heartbeat() const {
  return [this] { ledger.keep_beating(); };
}

void Workbench::tell_peer(PeerNews news) const {
  link.send(PeerMail{assignment.serial, std::move(news)});
}

void Workbench::raise(Fault fault, bool local) {
  fault.time = now_utc();
  fault.end = end();
  fault.phase = ledger.phase;
  if (halted()) {
    if (consequences.size() < most_consequences) consequences.push_back(std::move(fault));
    return;
  }
  if (fault.step) ledger.steps[*fault.step] = StepState::failed;
  trouble = Trouble{.fault = std::move(fault), .local = local};
  ledger.halted = true;
}

void Workbench::raise(const Error& error, std::optional<StepIndex> step) {
  const bool devices_fault = error.blame == Error::Blame::device;
  if (devices_fault || error.blame == Error::Blame::path || halted()) {
    return raise({.kind = kind_of_error_in(ledger.phase),
                  .summary = error.message,
                  .call = std::string{name_of(ledger.call.load())},
                  .step = step},
                 devices_fault);
  }
  trouble = Trouble{.local = true, .obstacle = error};
  ledger.halted = true;
}

}  // namespace pairqual
