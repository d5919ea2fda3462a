// What the parts of the engine share during one attempt at one end.
#pragma once

#include "harness/memory/guarded_buffer.hpp"
#include "harness/protocol/worker_messages.hpp"
#include "harness/worker/kept_memory.hpp"
#include "harness/worker/ledger.hpp"
#include "harness/worker/load_sender.hpp"

namespace pairqual {

struct AttemptPort {
  Transport* transport = nullptr;
  Memory* memory = nullptr;
  Agreement agreed;
};

struct AttemptContext {
  const Assignment& assignment;
  std::vector<AttemptPort> ports;  // the worker's own, and then that of a second backend
  Ledger& ledger;
  SupervisorLink& link;
  KeptMemory& kept;
  std::optional<StopCause> stop_cause;  // the first
  std::vector<Fault> consequences;
  LoadSender load{assignment, ledger, link};

  [[nodiscard]] const Case& workload() const { return assignment.workload; }
  // The device that the attempt is about.
  [[nodiscard]] Transport& device() const { return *ports.front().transport; }
  [[nodiscard]] const AttemptPort& port_of(DomainIndex domain) const {
    return workload().domains[domain].beside ? ports.back() : ports.front();
  }
  [[nodiscard]] const Limits& limits_of(DomainIndex domain) const {
    return port_of(domain).agreed.limits;
  }
  [[nodiscard]] Transport& transport_of_queue(std::uint32_t queue) const {
    return *port_of(ledger.queues[queue].domain).transport;
  }
  [[nodiscard]] End end() const { return assignment.end; }
  [[nodiscard]] bool halted() const { return ledger.halted; }
  [[nodiscard]] StillWorking heartbeat() const;
  // What the step's destination holds once it is done.
  [[nodiscard]] Pattern expected(const Step& step) const {
    return {assignment.seed, step.pattern_offset, step.mask};
  }

  void tell_peer(PeerNews news) const;

  // Each of these halts the attempt. Once it has halted, they add a consequence instead.
  // The fault's time, end and phase are filled in here.
  void raise(Fault fault, bool local = false, std::optional<ReasonCode> code = {});
  // The error is of the call that the ledger shows.
  void raise(const Error& error, std::optional<StepIndex> step = std::nullopt);

  // True if the call succeeded; otherwise raises its error.
  template <class T>
  bool succeeded(const Result<T>& result, std::optional<StepIndex> step = std::nullopt) {
    if (!result.ok()) raise(result.error(), step);
    return result.ok();
  }
};

}  // namespace pairqual
