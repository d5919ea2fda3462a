#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/files.hpp"
#include "base/sorted.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_queues_shown = 16;
constexpr std::size_t max_requests_shown = 32;
constexpr std::size_t max_resources_shown = 32;

template <class Array>
auto first_of(const Array& array, std::size_t count) {
  return std::span{array.data(), std::min(count, array.size())};
}

std::string hex(std::uint64_t value) {
  return fmt::format("{:#x}", value);
}

std::string text_of(std::span<const char> text) {
  return {text.data(), strnlen(text.data(), text.size())};
}

RequestEvidence evidence_of(const LedgerRequest& entry, Clock::time_point when) {
  const Request& request = entry.request;
  return {.id = hex(request.id),
          .opcode = std::string{name_of(request.opcode)},
          .length_bytes = request.length,
          .local_address = hex(request.local_address),
          .local_key = hex(request.local_key),
          .remote_address = hex(request.remote_address),
          .remote_key = hex(request.remote_key),
          .age_seconds = when - entry.posted,
          .step = entry.step};
}

void read_outstanding(const Ledger& ledger, const LedgerQueue& queue, QueueEvidence& into) {
  std::vector<const LedgerRequest*> outstanding;
  for (const LedgerRing& ring : {queue.sends, queue.receives}) {
    const auto slots = first_of(ledger.requests, std::size_t{ring.first} + ring.size);
    for (std::size_t slot = ring.first; slot < slots.size(); ++slot) {
      if (slots[slot].request.id != 0) outstanding.push_back(&slots[slot]);
    }
  }
  std::ranges::sort(outstanding, {}, [](const LedgerRequest* entry) { return entry->request.id; });
  const Clock::time_point now = Clock::now();
  for (const LedgerRequest* entry : first_of(outstanding, max_requests_shown)) {
    into.outstanding.push_back(evidence_of(*entry, now));
  }
  into.outstanding_omitted = outstanding.size() - into.outstanding.size();
}

ConnectionEvidence connection_of(const LedgerLink& link, const LedgerQueue& queue) {
  return {.remote_qpn = queue.remote_qpn,
          .local_gid = text_of(link.local_gid),
          .remote_gid = text_of(link.remote_gid),
          .gid_index = link.gid_index,
          .local_lid = link.local_lid,
          .remote_lid = link.remote_lid,
          .mtu_bytes = link.mtu_bytes,
          .qp_timeout = link.qp_timeout,
          .retry_count = link.retry_count,
          .read_depth = link.read_depth,
          .first_sq_psn = queue.local_psn,
          .first_rq_psn = queue.remote_psn,
          .pkey = link.pkey == 0 ? "" : PartitionKey{.key = link.pkey}.text()};
}

QueueEvidence read_queue(const Ledger& ledger, std::uint32_t index) {
  const LedgerQueue& queue = ledger.queues[index];
  QueueEvidence evidence{.qpn = queue.qpn,
                         .domain = queue.domain,
                         .index = index,
                         .posted = queue.posted,
                         .completed = queue.completed,
                         .failed = queue.failed,
                         .flushed = queue.flushed};
  if (queue.released) evidence.state = "destroyed";
  read_outstanding(ledger, queue, evidence);
  const std::uint64_t answered = queue.answered();
  evidence.completions_omitted = answered - std::min<std::uint64_t>(answered, queue.recent.size());
  for (std::uint64_t number = evidence.completions_omitted; number < answered; ++number) {
    evidence.last_completions.push_back(
        evidence_of(ledger, queue.recent[number % queue.recent.size()]));
  }
  if (queue.first_error.id != 0) {
    evidence.first_error = evidence_of(ledger, queue.first_error);
    evidence.failed_request = evidence_of(queue.failed_request, queue.first_error.time);
  }
  for (const LedgerRing& ring : {queue.receives, queue.sends}) {
    const std::size_t slot = std::size_t{ring.first} + ring.next;
    if (ring.refusals == 0 || slot >= ledger.requests.size()) continue;
    evidence.unaccepted_request = evidence_of(ledger.requests[slot], Clock::now());
    evidence.unaccepted_tries = ring.refusals;
  }
  if (queue.remote_qpn != 0) evidence.connection = connection_of(ledger.link, queue);
  return evidence;
}

std::string status_name_of(const Ledger& ledger, const LedgerCompletion& completion) {
  if (completion.kind == CompletionClass::success) return "success";
  const std::string name = completion.name < ledger.status_names.size()
                               ? text_of(ledger.status_names[completion.name])
                               : "";
  return name.empty() ? "unknown status" : name;
}

std::string reason_left(const LedgerResource& resource, bool finished) {
  if (resource.state == ResourceState::releasing) return "the call to release it never returned";
  if (resource.state == ResourceState::refused) {
    if (resource.error_number == 0) return "its release failed";
    return "its release failed: " + error_text(resource.error_number);
  }
  return finished ? "something that may refer to it was not released"
                  : "the worker stopped before it released it";
}

}  // namespace

CompletionEvidence evidence_of(const Ledger& ledger, const LedgerCompletion& completion) {
  return {.id = hex(completion.id),
          .time = ledger.utc(completion.time),
          .opcode = std::string{name_of(completion.opcode)},
          .length_bytes = completion.length,
          .status = completion.status,
          .status_name = status_name_of(ledger, completion),
          .vendor_code = completion.vendor_code,
          .kind = std::min(completion.kind, CompletionClass::error)};
}

void read_queues(const Ledger& ledger, EndEvidence& into) {
  const auto queues = first_of(ledger.queues, ledger.queue_count);
  std::vector<std::uint32_t> created;
  for (std::uint32_t index = 0; index < queues.size(); ++index) {
    if (queues[index].created) created.push_back(index);
  }
  std::ranges::stable_sort(created, {}, [&](std::uint32_t index) {
    const LedgerQueue& queue = queues[index];
    return std::tuple{queue.released, queue.failed + queue.flushed == 0,
                      queue.outstanding() + queue.refusals() == 0};
  });
  into.time = now_utc();
  into.queues.clear();
  for (const std::uint32_t index : first_of(created, max_queues_shown)) {
    into.queues.push_back(read_queue(ledger, index));
  }
  into.queues_omitted = created.size() - into.queues.size();
}

std::vector<StepState> read_steps(const Ledger& ledger) {
  return transformed(first_of(ledger.steps, ledger.step_count),
                     [](StepState state) { return std::min(state, StepState::failed); });
}

std::vector<QueueResult> read_queue_results(const Ledger& ledger) {
  std::vector<QueueResult> results;
  for (const LedgerQueue& queue : first_of(ledger.queues, ledger.queue_count)) {
    results.push_back({.qpn = queue.qpn, .posted = queue.posted, .completed = queue.completed});
    if (queue.posted > 0 && queue.completed == queue.posted) {
      results.back().seconds = std::max(queue.last_payload, queue.first_post) - queue.first_post;
    }
  }
  return results;
}

Cleanup read_cleanup(const Ledger& ledger, bool finished) {
  Cleanup cleanup{.finished = finished};
  cleanup.flushed = ledger.total(&LedgerQueue::flushed);
  for (const LedgerResource& resource : first_of(ledger.resources, ledger.resource_count)) {
    const std::string kind{name_of(resource.kind)};
    const bool released = resource.state == ResourceState::released;
    ++(released ? cleanup.released : cleanup.leaked)[kind];
    if (released || cleanup.left.size() == max_resources_shown) continue;
    cleanup.left.push_back(
        {.kind = kind,
         .state = resource.state == ResourceState::releasing ? "unknown" : "retained",
         .domain = resource.domain,
         .reason = reason_left(resource, finished)});
  }
  return cleanup;
}

}  // namespace pairqual
