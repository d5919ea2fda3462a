#include "harness/worker/capture.hpp"

#include <thread>

#include "base/sorted.hpp"
#include "harness/transport/counters.hpp"
#include "harness/transport/route_evidence.hpp"
#include "harness/worker/ledger.hpp"

namespace pairqual {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_events = 64;
constexpr std::size_t max_device_views = 4;
// An error is followed by a flush of each request behind it, and by the move to ERR.
constexpr Seconds time_to_flush = 12ms;

}  // namespace

void Capture::take_baseline(Seconds counter_lag) {
  counter_lag_ = counter_lag;
  baseline_ = context_.device().read_counters();
  // A link that went down while the worker was idle went down during the run all the same.
  collect_events();
  evidence() = {};
}

void Capture::note_link_down(Timestamp time, const std::string& member) {
  std::vector<LinkDown>& known = engine_.measured().links_down;
  if (!contains(known, member, &LinkDown::member)) known.push_back({context_.end(), time, member});
}

Counts Capture::read_counters() {
  Counts now = context_.device().read_counters();
  if (link_went_down(baseline_, now)) note_link_down(now_utc());
  return now;
}

void Capture::collect_events_now_and_then() {
  if (Clock::now() - events_collected_ < 50ms) return;
  context_.ledger.enter(Call::poll);
  collect_events();
}

void Capture::collect_events() {
  events_collected_ = Clock::now();
  const auto events = context_.device().take_events();
  if (!events.ok()) {
    evidence().unavailable["async_events"] = events.error().message;
    return;
  }
  for (const AsyncEvent& event : *events) {
    if (is_link_down(event)) note_link_down(event.time, event.member);
    if (evidence().async_events.size() < max_events) {
      evidence().async_events.push_back(event);
    } else {
      ++evidence().async_events_omitted;
    }
  }
}

void Capture::measure_port() {
  context_.ledger.enter(Call::query);
  collect_events();
  Measurements& measured = engine_.measured();
  if (is_measured(context_.workload()) && !baseline_.empty()) {
    std::this_thread::sleep_for(counter_lag_);
    measured.retransmissions = retransmissions_between(baseline_, read_counters());
  }
  if (context_.workload().reports_queues) measured.queues = read_queue_results(context_.ledger);
}

void Capture::capture() {
  read_queues(context_.ledger, evidence());
  report_.steps = read_steps(context_.ledger);
  report(Stage::capturing);

  std::this_thread::sleep_for(std::max(time_to_flush, counter_lag_));
  if (context_.stop_cause && context_.stop_cause->fault && context_.stop_cause->fault->completion) {
    while (engine_.pump().reap()) {
    }
    read_queues(context_.ledger, evidence());
  }
  if (context_.workload().reports_queues)
    engine_.measured().queues = read_queue_results(context_.ledger);
  context_.ledger.enter(Call::query);
  report_.landings = engine_.landings();
  report(Stage::capturing);

  query_queues();
  collect_events();
  evidence().counters = counter_changes(baseline_, read_counters());
  if (baseline_.empty()) evidence().unavailable["counters"] = "the port has no counters";
  report(Stage::capturing);

  context_.ledger.enter(Call::query);
  const PerEnd<Address>& addresses = context_.ports.front().agreed.addresses;
  capture_route(addresses[context_.end()], addresses[other(context_.end())], evidence());
  view_device();
}

void Capture::query_queues() {
  for (QueueEvidence& queue : evidence().queues) {
    const Handle handle = engine_.domains().queue(queue.index).queue.handle;
    if (handle.object == nullptr) continue;
    context_.ledger.enter(Call::query);
    const Result<QueueState> state = context_.transport_of_queue(queue.index).query(handle);
    if (!state.ok()) {
      evidence().unavailable["queue_state"] = state.error().message;
      continue;
    }
    queue.state = state->state;
    queue.sq_psn = state->sq_psn;
    queue.rq_psn = state->rq_psn;
    if (!state->why_no_psns.empty()) evidence().unavailable["psns"] = state->why_no_psns;
  }
}

void Capture::view_device() {
  std::vector<QueueEvidence>& queues = evidence().queues;
  for (QueueEvidence& queue : std::span{queues}.first(std::min(queues.size(), max_device_views))) {
    const Handle handle = engine_.domains().queue(queue.index).queue.handle;
    context_.ledger.enter(Call::query);
    if (handle.object != nullptr)
      queue.device_view = context_.transport_of_queue(queue.index).device_view(handle);
  }
}

void Capture::report(Stage stage) {
  if (stage == Stage::holding) collect_events();
  report_.stage = stage;
  report_.halted = context_.halted();
  report_.stop_cause = context_.stop_cause;
  report_.consequences = context_.consequences;
  report_.measured = engine_.measured();
  report_.measured.memory_route = engine_.domains().memory_route();
  if (report_.halted && stage == Stage::finished)
    report_.cleanup = read_cleanup(context_.ledger, true);
  context_.link.send(report_);
}

}  // namespace pairqual
