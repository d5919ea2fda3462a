#include "harness/worker/attempt_context.hpp"

#include <fmt/format.h>

namespace pairqual {
namespace {

constexpr std::size_t max_consequences = 16;

FaultKind kind_of_error_in(Phase phase) {
  if (phase == Phase::connect) return FaultKind::connect;
  return phase == Phase::destroy ? FaultKind::teardown : FaultKind::device_error;
}

}  // namespace

StillWorking AttemptContext::heartbeat() const {
  return [this] { ledger.keep_beating(); };
}

void AttemptContext::tell_peer(PeerNews news) const {
  link.send(PeerMail{assignment.serial, std::move(news)});
}

void AttemptContext::raise(Fault fault, bool local, std::optional<ReasonCode> code) {
  fault.time = now_utc();
  fault.end = end();
  fault.phase = ledger.phase;
  if (ledger.beside_alone && !halted()) return raise(second_backend_fails(fault.summary));
  if (fault.step && workload().domains[workload().steps[*fault.step].domain].beside) {
    fault.summary = fmt::format("in the domain of {} {}: {}", assignment.beside->backend,
                                assignment.beside->provider, fault.summary);
  }
  if (halted()) {
    if (consequences.size() < max_consequences) consequences.push_back(std::move(fault));
    return;
  }
  if (fault.step) ledger.steps[*fault.step] = StepState::failed;
  stop_cause = StopCause{.fault = std::move(fault), .local = local, .code = code};
  ledger.halted = true;
}

void AttemptContext::raise(const Error& error, std::optional<StepIndex> step) {
  const bool devices_fault = error.blame == Error::Blame::device;
  if (devices_fault || error.blame == Error::Blame::path || halted()) {
    return raise({.kind = kind_of_error_in(ledger.phase),
                  .summary = error.message,
                  .call = std::string{name_of(ledger.call.load())},
                  .step = step},
                 devices_fault);
  }
  stop_cause = StopCause{.local = !ledger.beside_alone, .error = error};
  ledger.halted = true;
}

}  // namespace pairqual
