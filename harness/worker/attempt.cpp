#include <fmt/format.h>

#include <algorithm>

#include "harness/worker/capture.hpp"
#include "harness/worker/engine.hpp"
#include "harness/worker/needs.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

constexpr Seconds import_timeout = 3s;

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
  AttemptAtOneEnd(const Assignment& assignment, std::vector<AttemptPort> ports, Ledger& ledger,
                  SupervisorLink& link, KeptMemory& kept)
      : context_{assignment, std::move(ports), ledger, link, kept},
        engine_{context_},
        capture_{context_, engine_},
        timeout_{peer_timeout(assignment)} {}

  bool run() {
    if (agree_with_peer()) run_steps();
    engine_.stop_stream();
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
        peer_is_lost_ = peer_is_lost_ || signal->peer_is_lost;
      } else if (const auto* const phase = std::get_if<PhaseMessage>(&*order)) {
        context_.load.on_phase(*phase);
      } else if (auto* const mail = std::get_if<PeerMail>(&*order)) {
        if (mail->serial != context_.assignment.serial) continue;
        if (auto* const theirs = std::get_if<PortOffers>(&mail->news))
          peers_offers_ = std::move(theirs->offers);
        engine_.on_news(std::move(mail->news));
      }
    }
    if (context_.halted() || Clock::now() - last_event_ < timeout_) return;
    context_.raise(environment_error("the other end sent nothing for " + format_duration(timeout_),
                                     "check the network that MPI uses between the two hosts"));
  }

  std::optional<PortOffer> open_port(const AttemptPort& port) {
    context_.ledger.beside_alone = port.transport != &context_.device();
    context_.ledger.enter(Call::start_runtime);
    if (!context_.succeeded(port.transport->start())) return std::nullopt;
    if (!context_.succeeded(port.memory->start())) return std::nullopt;
    context_.ledger.enter(Call::open_device);
    Result<PortOffer> offer = port.transport->open();
    if (!context_.succeeded(offer)) return std::nullopt;
    // The processor copies inline data, and cannot read a card's memory.
    if (port.memory->kind() != MemoryKind::host) offer->limits.inline_data = false;
    if (port.transport == &context_.device()) capture_.take_baseline(offer->counter_lag);
    if (!offer->active()) {
      context_.raise({.kind = FaultKind::connect, .summary = "the port is " + offer->state}, true,
                     ReasonCode::port_down);
    } else if (offer->addresses.empty()) {
      context_.raise(no_usable_address(*offer));
    }
    return context_.halted() ? std::nullopt : std::optional{std::move(*offer)};
  }

  bool agree_on_port(std::size_t number, const PortOffer& own) {
    PerEnd<PortOffer> offers{own, own};
    offers[other(context_.end())] = peers_offers_.at(number);
    const bool beside = context_.ledger.beside_alone = number > 0;
    const LinkSettings link = beside ? LinkSettings{} : context_.assignment.link;
    const Result<Agreement> agreed = agree(offers, link);
    const auto need =
        agreed.ok() ? unmet_need(context_.workload(), agreed->limits, beside) : std::nullopt;
    if (!agreed.ok() || need) {
      context_.raise(need ? unsupported(*need) : agreed.error());
      context_.stop_cause->local = false;  // it is the two together that do not fit
      return false;
    }
    AttemptPort& port = context_.ports[number];
    port.agreed = *agreed;
    if (!beside) {
      engine_.measured().address_kind = agreed->addresses.initiator.kind;
      if (agreed->pkeys) engine_.measured().pkey = agreed->pkeys->initiator;
      context_.ledger.record_link(*agreed, link, context_.end());
    }
    context_.ledger.enter(Call::connect);
    return context_.succeeded(
        port.transport->pair_with({context_.end(), *agreed, link, context_.assignment.seed}));
  }

  bool agree_with_peer() {
    if (mixes_backends(context_.workload()) && context_.ports.size() < 2) {
      context_.raise(unsupported("needs a second backend"));
      return false;
    }
    PortOffers own;
    for (const AttemptPort& port : context_.ports) {
      std::optional<PortOffer> offer = open_port(port);
      if (!offer) return false;
      own.offers.push_back(std::move(*offer));
    }
    context_.tell_peer(own);
    while (!context_.halted() && peers_offers_.empty()) take_orders(100ms);
    for (std::size_t number = 0; number < own.offers.size(); ++number) {
      if (context_.halted() || !agree_on_port(number, own.offers[number])) return false;
    }
    return true;
  }

  void run_steps() {
    while (!context_.halted() && !engine_.finished()) {
      const bool happened = engine_.advance();
      if (context_.load.keeps_sending()) context_.load.update(engine_.transfer_is_due());
      const bool busy =
          happened || std::ranges::any_of(context_.ports, [](const AttemptPort& port) {
            return port.transport->has_work();
          });
      if (busy) last_event_ = Clock::now();
      if (engine_.finished()) break;
      capture_.collect_events_now_and_then();
      take_orders(busy || engine_.must_spin() ? 0s : pause());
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
    const Result<Counts> held = context_.device().count_resources();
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
    if (stalled && context_.assignment.error_wait > 0s) {
      capture_.report(Stage::captured);
      reap_until(context_.assignment.error_wait, [&] { return !context_.consequences.empty(); });
    }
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
    bool flushes = false;
    for (std::uint32_t index = 0; index < context_.ledger.queue_count; ++index) {
      const Handle queue = engine_.domains().queue(index).queue.handle;
      const LedgerQueue& entry = context_.ledger.queues[index];
      if (queue.object == nullptr || entry.outstanding() == 0) continue;
      context_.ledger.enter(Call::stop_qp);
      context_.succeeded(context_.transport_of_queue(index).stop(queue));
      flushes = flushes || context_.limits_of(entry.domain).flushes;
    }
    if (flushes) reap_until(250ms, [] { return false; });
    // A peer that crashes or hangs now never says that it has released its imports.
    const Clock::time_point begun = Clock::now();
    while (!engine_.domains().release_all() && !peer_is_lost_ &&
           Clock::now() - begun < import_timeout)
      take_orders(100ms);
  }

  AttemptContext context_;
  Engine engine_;
  Capture capture_;
  Seconds timeout_;
  Clock::time_point last_event_ = Clock::now();
  std::vector<PortOffer> peers_offers_;
  bool may_tear_down_ = false;
  bool peer_is_lost_ = false;
};

}  // namespace

bool run_attempt(const Assignment& assignment, const Equipment& equipment, Ledger& ledger,
                 SupervisorLink& link, KeptMemory& kept) {
  ledger.begin(assignment.serial, assignment.workload, assignment.end);
  if (kept) ledger.peak_bytes += kept->block.bytes;
  const auto memory_of = [](Transport& transport, Memory* chosen) {
    Memory* const own = transport.own_memory();
    return own != nullptr ? own : chosen;
  };
  Memory* const memory = memory_of(*equipment.device, equipment.memory);
  InjectedTransport transport{*equipment.device, *memory, assignment.injections};
  std::vector<AttemptPort> ports{{&transport.get(), memory}};
  if (equipment.beside != nullptr)
    ports.push_back({equipment.beside, memory_of(*equipment.beside, &host_memory())});
  return AttemptAtOneEnd{assignment, std::move(ports), ledger, link, kept}.run();
}

Result<> close_device(Transport& device, Ledger& ledger, KeptMemory& kept) {
  if (kept) {
    ResourceTable resources{ledger};
    resources.adopt(0, device, *std::exchange(kept, std::nullopt));
    if (Result<> released = resources.release(0); !released.ok()) return released;
  }
  // A card's runtime takes seconds to end, as if it moved that much memory.
  ledger.enter(Call::close_device, device.own_memory() != nullptr ? 512_MiB : 0);
  return device.close();
}

}  // namespace pairqual
