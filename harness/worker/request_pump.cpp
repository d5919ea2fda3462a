#include "harness/worker/request_pump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <new>

#include "base/sorted.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {
namespace {

// A request's id is its number in the attempt, followed by its slot in the ledger.
constexpr unsigned slot_bits = 16;
static_assert(max_request_slots == 1U << slot_bits);

}  // namespace

RequestPump::RequestPump(AttemptContext& context, const Domains& domains)
    : context_{context},
      ledger_{context.ledger},
      domains_{domains},
      ports_(context.ledger.queue_count) {
  for (std::size_t index = 0; index < ports_.size(); ++index)
    ports_[index] = &context.port_of(context.ledger.queues[index].domain);
}

// The peer tells of its first receives before it says that the step may begin.
void RequestPump::start(StepIndex step, Stream* stream) {
  ActiveTransfer& transfer = active_.emplace_back(context_, domains_, step, stream);
  if (const auto told = peers_receives_.find(step); told != peers_receives_.end())
    transfer.allow(told->second);
}

// Both ends deal their requests to the queues in the same order, so one count serves all queues.
void RequestPump::on_receives_posted(const ReceivesPosted& news) {
  peers_receives_[news.sending_step] = news.count;
  const auto sender = std::ranges::find(active_, news.sending_step, &ActiveTransfer::index);
  if (sender != active_.end()) sender->allow(news.count);
}

[[gnu::always_inline]] inline bool RequestPump::post_one(ActiveTransfer& transfer,
                                                         Clock::time_point now) {
  const std::uint32_t queue_index = transfer.next_queue();
  LedgerQueue& queue = ledger_.queues[queue_index];
  LedgerRing& ring = transfer.step().action == Action::receive ? queue.receives : queue.sends;
  const std::uint32_t slot = ring.first + ring.next;
  LedgerRequest& entry = ledger_.requests[slot];
  // No other step may overtake a request that waits to be accepted.
  if (entry.request.id != 0 || (ring.refusals > 0 && entry.step != transfer.index())) return false;
  const Clock::time_point first_offered = ring.refusals > 0 ? entry.posted : now;

  // Records are built in place. Copying one that was just written field by field stalls the core,
  // and would double the cost of a request.
  new (&entry) LedgerRequest{.request = transfer.next_request(),
                             .posted = now,
                             .step = static_cast<std::uint16_t>(transfer.index()),
                             .queue = static_cast<std::uint16_t>(queue_index),
                             .flush = transfer.flushing()};
  entry.request.id = ++last_number_ << slot_bits | slot;
  ledger_.enter(Call::post, entry.request.length);  // software devices do the work in this call
  const Result<Posted> posted =
      ports_[queue_index]->transport->post(domains_.queue(queue_index).queue.handle, entry.request);
  if (!context_.succeeded(posted, transfer.index())) {
    entry.request.id = 0;
    return false;
  }
  if (*posted == Posted::not_yet) {
    entry.request.id = 0;
    entry.posted = first_offered;
    if (ring.refusals++ == 0) ++refusing_rings_;
    transfer.on_refused();
    return false;
  }
  if (std::exchange(ring.refusals, 0) > 0) {
    --refusing_rings_;
    // It has been connecting, and the other queues' next requests waited behind it. That does not
    // make those queues slow.
    for (std::uint32_t other = 0; queue.posted == 0 && other < ledger_.queue_count; ++other)
      ledger_.queues[other].first_post = now;
  }
  transfer.on_accepted(now);
  if (queue.posted++ == 0) queue.first_post = now;
  ring.next = ring.next + 1 == ring.size ? 0 : ring.next + 1;
  ++outstanding_;
  ledger_.steps[transfer.index()] = StepState::posted;
  return true;
}

bool RequestPump::post(Clock::time_point now) {
  bool any = false;
  for (ActiveTransfer& transfer : active_) {
    while (!ledger_.halted && transfer.has_next(now) && post_one(transfer, now)) any = true;
  }
  return any;
}

bool RequestPump::reap() {
  bool any = false;
  for (std::uint32_t index = 0; index < ledger_.queue_count; ++index) {
    const LedgerQueue& queue = ledger_.queues[index];
    if (queue.outstanding() > 0 || queue.refusals() > 0 ||
        (queue.connected && ports_[index]->agreed.limits.needs_progress))
      any = poll(index) || any;
  }
  return any;
}

bool RequestPump::reap(int times) {
  for (; times > 0 && !ledger_.halted; --times) {
    if (reap()) return true;
    if (is_refused()) break;
  }
  return false;
}

void RequestPump::sweep(DomainIndex domain) {
  for (std::uint32_t number = 0; number < context_.workload().domains[domain].queues; ++number) {
    poll(domains_.first_queue(domain) + number);
  }
}

[[gnu::always_inline]] inline void RequestPump::on_completion(std::uint32_t queue_index,
                                                              const Completion& completion,
                                                              Clock::time_point now) {
  LedgerQueue& queue = ledger_.queues[queue_index];
  LedgerRequest& request = ledger_.requests[completion.id % max_request_slots];
  const bool succeeded = completion.kind == CompletionClass::success;
  if (completion.id == 0 || request.request.id != completion.id || request.queue != queue_index)
    return on_stray_completion(queue, completion);
  LedgerCompletion& record = queue.recent[queue.answered() % queue.recent.size()];
  new (&record) LedgerCompletion{completion.id,          now,
                                 request.request.length, completion.status,
                                 completion.vendor_code, request.request.opcode,
                                 completion.kind};
  if (!succeeded) record.name = ledger_.record_status_name(completion.status_name);
  const Step& step = context_.workload().steps[request.step];
  const bool refused_rightly =
      completion.kind == CompletionClass::refused && step.posting.must_be_refused;
  if (!succeeded && !refused_rightly) {
    on_error(queue, request, record);
  } else {
    ++queue.completed;
    if (!request.flush) queue.last_payload = now;
    const bool only_succeeds = !step.posting.must_be_refused && step.action != Action::receive;
    if (only_succeeds || refused_rightly || is_as_expected(request, completion)) {
      auto transfer = active_.begin();
      while (transfer->index() != request.step) ++transfer;
      transfer->on_success(request, now);
    }
  }
  request.request.id = 0;
  --outstanding_;
}

bool RequestPump::poll(std::uint32_t queue_index) {
  const Handle completions = domains_.queue(queue_index).completions;
  if (completions.object == nullptr) return false;
  ledger_.enter(Call::poll);
  const Result<std::size_t> count = ports_[queue_index]->transport->poll(completions, batch_);
  if (!context_.succeeded(count) || *count == 0) return false;
  last_reaped_ = Clock::now();
  for (const Completion& completion : std::span{batch_}.first(*count)) {
    on_completion(queue_index, completion, last_reaped_);
  }
  return true;
}

[[gnu::cold]] void RequestPump::on_stray_completion(const LedgerQueue& queue,
                                                    const Completion& completion) {
  const bool succeeded = completion.kind == CompletionClass::success;
  context_.raise({.kind = FaultKind::completion_error,
                  .summary = fmt::format(
                      "QP {} gave a completion ({}) for request {:#x}, which is not outstanding",
                      queue.qpn, succeeded ? "success" : completion.status_name, completion.id)},
                 true);
}

[[gnu::cold]] void RequestPump::on_error(LedgerQueue& queue, const LedgerRequest& request,
                                         const LedgerCompletion& record) {
  const bool flushed = record.kind == CompletionClass::flushed;
  ++(flushed ? queue.flushed : queue.failed);
  // A flush is only the first error for as long as there is no other.
  if (queue.first_error.id == 0 || (!flushed && queue.failed == 1)) {
    queue.first_error = record;
    queue.failed_request = request;
  }
  if (flushed && context_.halted()) return;
  const CompletionEvidence completion = evidence_of(ledger_, record);
  context_.raise(
      {.kind = FaultKind::completion_error,
       .summary = fmt::format("{}{} of {} ended with status {}, {}",
                              request.flush && record.opcode == Opcode::read ? "the flushing " : "",
                              completion.opcode, format_size(record.length), record.status,
                              completion.status_name),
       .step = request.step,
       .completion = completion});
}

// For a request that succeeded, and is a receive or must be refused.
bool RequestPump::is_as_expected(const LedgerRequest& request, const Completion& completion) {
  const Step& step = context_.workload().steps[request.step];
  if (step.posting.must_be_refused) {
    context_.raise({.kind = FaultKind::isolation,
                    .summary = "a write with another protection domain's key was accepted",
                    .step = request.step});
    return false;
  }
  const bool with_immediate =
      context_.workload().steps[*step.subject].action == Action::put_immediate;
  const auto immediate = with_immediate ? std::optional{request.request.immediate} : std::nullopt;
  if (completion.received_bytes == request.request.length && completion.immediate == immediate) {
    return true;
  }
  const auto shown = [](std::optional<std::uint32_t> value) {
    return value ? fmt::format(" with immediate {:#x}", *value) : "";
  };
  context_.raise({.kind = FaultKind::data_mismatch,
                  .summary = fmt::format("received {} bytes{}, expected {}{}",
                                         completion.received_bytes, shown(completion.immediate),
                                         request.request.length, shown(immediate)),
                  .step = request.step});
  return false;
}

void RequestPump::collect(StepNews& news, Measurements& measured) {
  for (ActiveTransfer& transfer : active_) {
    const bool receives = transfer.step().action == Action::receive;
    if (receives && !context_.limits_of(transfer.step().domain).waits_for_receives) {
      if (const auto count = transfer.posted_since_asked())
        context_.tell_peer(ReceivesPosted{*transfer.step().subject, *count});
    }
    // The sender may begin before the receives that do not fit the queue are posted.
    const bool posted = transfer.all_posted() || (receives && !transfer.is_refused());
    if (posted && !contains(announced_, transfer.index())) {
      announced_.push_back(transfer.index());
      news.posted.push_back(transfer.index());
      measured.request_bytes =
          std::max(transfer.request_bytes(), measured.request_bytes.value_or(0));
    }
    if (!transfer.finished()) continue;
    transfer.measure(measured);
    if (transfer.step().posting.streams) context_.tell_peer(StreamEnded{transfer.bytes_moved()});
    std::erase(announced_, transfer.index());
    news.finished.push_back(transfer.index());
  }
  std::erase_if(active_, [](const ActiveTransfer& transfer) { return transfer.finished(); });
}

bool RequestPump::timing() const {
  return std::ranges::any_of(active_, [](const ActiveTransfer& transfer) {
    const Posting& posting = transfer.step().posting;
    return (posting.measure != Measure::nothing || posting.streams) && !transfer.finished();
  });
}

}  // namespace pairqual
