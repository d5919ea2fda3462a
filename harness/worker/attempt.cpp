#include <fmt/format.h>

#include <algorithm>

#include "harness/worker/capture.hpp"
#include "harness/worker/engine.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

// A hung or dead peer is found by its supervisor within seconds. This only bounds the wait if that
// fails too, and leaves a busy peer time to fill and check its memory at 1 MiB/s.
Seconds peer_timeout(const Assignment& assignment) {
  const Case& workload = assignment.workload;
  const std::uint64_t bytes =
      memory_needed(workload, other(assignment.end)) + payload_bytes(workload);
  return 10min + timed_duration(workload) + assignment.stall_timeout + assignment.error_wait +
         Seconds{static_cast<double>(bytes) / 1_MiB};
}

class AttemptAtOneEnd {
 public:
  AttemptAtOneEnd(const Assignment& assignment, Transport& transport, Ledger& ledger,
                  SupervisorLink& link, KeptMemory& kept)
      : context_{assignment, transport, ledger, link, kept},
        engine_{context_},
        capture_{context_, engine_},
        timeout_{peer_timeout(assignment)} {}

  bool run() {
    if (agree_with_peer()) run_steps();
    if (!context_.halted()) wrap_up();
    context_.halted() ? handle_stop() : engine_.domains().hand_on_kept_memory();
    capture_.report(Stage::finished);
    return !context_.halted();
  }

 private:
  // Sleeps until an order comes, then takes all that have come.
  void take_orders(Seconds timeout) {
    context_.ledger.enter(Call::wait);
    for (auto order = context_.link.receive(timeout); order; order = context_.link.receive(0s)) {
      last_event_ = Clock::now();
      if (const auto* const signal = std::get_if<AttemptSignal>(&*order)) {
        if (signal->serial != context_.assignment.serial) continue;
        context_.ledger.halted = true;
        may_tear_down_ = may_tear_down_ || signal->signal == Signal::tear_down;
      } else if (const auto* const phase = std::get_if<PhaseMessage>(&*order)) {
        context_.load.on_phase(*phase);
      } else if (auto* const mail = std::get_if<PeerMail>(&*order)) {
        if (mail->serial != context_.assignment.serial) continue;
        if (auto* const offer = std::get_if<PortOffer>(&mail->news))
          peers_offer_ = std::move(*offer);
        engine_.on_news(std::move(mail->news));
      }
    }
    if (context_.halted() || Clock::now() - last_event_ < timeout_) return;
    context_.raise(environment_error("the other end sent nothing for " + format_duration(timeout_),
                                     "check the network that MPI uses between the two hosts"));
  }

  bool agree_with_peer() {
    context_.ledger.enter(Call::open_device);
    const Result<PortOffer> own = context_.transport.open();
    if (!context_.succeeded(own)) return false;
    capture_.take_baseline(own->counter_lag);
    if (!own->active()) {
      context_.raise({.kind = FaultKind::connect, .summary = "the port is " + own->state}, true,
                     ReasonCode::port_down);
    } else if (own->addresses.empty()) {
      context_.raise(no_usable_address(*own));
    } else {
      context_.tell_peer(*own);
    }
    while (!context_.halted() && !peers_offer_) take_orders(100ms);
    if (context_.halted()) return false;

    PerEnd<PortOffer> offers{*peers_offer_, *peers_offer_};
    offers[context_.end()] = *own;
    const Result<Agreement> agreed = agree(offers, context_.assignment.link);
    const auto need = agreed.ok() ? unmet_need(context_.workload(), agreed->limits) : std::nullopt;
    if (!agreed.ok() || need) {
      context_.raise(need ? unsupported(*need) : agreed.error());
      context_.stop_cause->local = false;  // it is the two together that do not fit
      return false;
    }
    context_.agreed = *agreed;
    engine_.measured().address_kind = agreed->addresses.initiator.kind;
    if (agreed->pkeys) engine_.measured().pkey = agreed->pkeys->initiator;

    context_.ledger.record_link(*agreed, context_.assignment.link, context_.end());
    return true;
  }

  void run_steps() {
    while (!context_.halted() && !engine_.finished()) {
      const bool happened = engine_.advance();
      if (context_.load.keeps_sending()) context_.load.update(engine_.transfer_is_due());
      if (happened || context_.transport.has_work()) last_event_ = Clock::now();
      if (engine_.finished()) break;
      capture_.collect_events_now_and_then();
      take_orders(happened || context_.transport.has_work() ? 0s : pause());
    }
  }

  // No descriptor announces a completion, so it is polled for: soon at first, then ever less often.
  [[nodiscard]] Seconds pause() const {
    if (!engine_.must_poll()) return 100ms;
    return std::clamp<Seconds>((Clock::now() - last_event_) / 2, 100us, 10ms);
  }

  void wrap_up() {
    context_.load.correct(engine_.measured());
    capture_.measure_port();
    if (!context_.workload().counts_leaks) return;
    context_.ledger.enter(Call::destroy_pd);
    const Result<Counts> held = context_.transport.count_resources();
    if (!held.ok())
      return context_.raise(unsupported("leaks cannot be counted: " + held.error().message));
    const Counts& left = engine_.measured().leaked = *held;
    if (std::ranges::all_of(left, [](const auto& count) { return count.second == 0; })) return;
    context_.raise({.kind = FaultKind::teardown,
                    .summary = fmt::format(
                        "after every release the device still lists {} QPs, {} CQs and {} MRs",
                        left.at("qp"), left.at("cq"), left.at("mr"))},
                   true);
  }

  void handle_stop() {
    capture_.capture();
    const bool stalled = context_.stop_cause && context_.stop_cause->fault &&
                         context_.stop_cause->fault->kind == FaultKind::stall;
    if (stalled)
      reap_until(context_.assignment.error_wait, [&] { return !context_.consequences.empty(); });
    capture_.report(Stage::holding);
    // The supervisor's death ends this process, and its conductor bounds every other step.
    last_event_ = Clock::now();
    while (!may_tear_down_ && Clock::now() - last_event_ < timeout_) take_orders(100ms);
    tear_down();
  }

  template <class Done>
  void reap_until(Seconds limit, Done done) {
    const Clock::time_point begun = Clock::now();
    while (engine_.pump().outstanding() > 0 && !done() && Clock::now() - begun < limit) {
      if (!engine_.pump().reap()) take_orders(5ms);
    }
  }

  void tear_down() {
    for (std::uint32_t index = 0; index < context_.ledger.queue_count; ++index) {
      const Handle queue = engine_.domains().queue(index).queue.handle;
      if (queue.object == nullptr || context_.ledger.queues[index].outstanding() == 0) continue;
      context_.ledger.enter(Call::stop_qp);
      context_.succeeded(context_.transport.stop(queue));
    }
    reap_until(250ms, [] { return false; });
    engine_.domains().release_all();
  }

  AttemptContext context_;
  Engine engine_;
  Capture capture_;
  Seconds timeout_;
  Clock::time_point last_event_ = Clock::now();
  std::optional<PortOffer> peers_offer_;
  bool may_tear_down_ = false;
};

}  // namespace

bool run_attempt(const Assignment& assignment, Transport& device, Ledger& ledger,
                 SupervisorLink& link, KeptMemory& kept) {
  ledger.begin(assignment.serial, assignment.workload, assignment.end);
  if (kept) ledger.peak_bytes += kept->memory.size();
  InjectedTransport transport{device, assignment.injections};
  return AttemptAtOneEnd{assignment, transport.get(), ledger, link, kept}.run();
}

Result<> close_device(Transport& device, Ledger& ledger, KeptMemory& kept) {
  if (kept) {
    ResourceTable resources{device, ledger};
    resources.adopt(0, *std::exchange(kept, std::nullopt));
    if (Result<> released = resources.release(0); !released.ok()) return released;
  }
  ledger.enter(Call::close_device);
  return device.close();
}

std::optional<std::string> unmet_need(const Case& workload, const Limits& limits) {
  for (const Domain& domain : workload.domains) {
    if (domain.depth > limits.queue_depth) {
      return fmt::format("needs queues {} deep; the devices allow {}", domain.depth,
                         limits.queue_depth);
    }
  }
  for (const Step& step : workload.steps) {
    if (is_atomic(step.action) && !limits.atomics) return "needs atomics, which a device lacks";
    if (step.action == Action::put_immediate && !limits.immediates) {
      return "needs writes with immediate data, which a device lacks";
    }
    // iWARP, the one transport with no immediates, completes a WRITE as soon as it is sent.
    if (step.posting.must_be_refused && !limits.immediates)
      return "needs a WRITE's completion to report a refusal, which iWARP does not do";
    if (step.posting.fence && step.action != Action::send && !limits.fences_writes)
      return "needs a fence before a WRITE, which a device ignores";
    if ((step.action == Action::get || step.flush) && limits.read_depth == 0) {
      return "needs RDMA READ, which a device lacks";
    }
    const std::uint32_t allowed =
        step.action == Action::get ? limits.read_segments : limits.segments;
    if (sends_requests(step) && step.posting.segments > allowed) {
      return fmt::format("needs {} segments in a request; the devices allow {}",
                         step.posting.segments, allowed);
    }
  }
  return std::nullopt;
}

}  // namespace pairqual
