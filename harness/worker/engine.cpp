#include "harness/worker/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"

namespace pairqual {
namespace {

// A timed loop spins for as long as completions keep coming, but looks at its messages this often.
constexpr std::chrono::milliseconds longest_spin{20};
// It gives up the core once they stop for this long, which on a software device lets them come.
constexpr std::chrono::microseconds longest_idle_spin{100};
// A sleep would be counted as latency. So such a request is awaited for longer, plus the time that
// its bytes take at 8 Gb/s.
constexpr std::chrono::milliseconds latency_spin{1};
constexpr std::chrono::nanoseconds latency_spin_per_byte{1};
// Reading the clock takes longer than a poll that finds nothing.
constexpr int polls_per_clock_reading = 16;
// Linux counts a thread that has been asleep as a light load: it may keep the core slow, and puts
// other work on it. The past loses half of its weight in each 32 ms.
constexpr std::chrono::milliseconds latency_warm_up{50};

// An end that only lends its polls to a transfer looks at its messages this often.
constexpr std::chrono::microseconds progress_spin{500};
// An end that was away for this long has held the transfer up itself. That is forgiven only so
// often, so that a dead path is still found on a host that is always busy.
constexpr std::chrono::milliseconds shortest_pause{100};
constexpr std::uint64_t max_pauses = 32;

// Data sent again over itself cannot be seen to land, so such a request gets time at this rate.
constexpr double slowest_repeat_bytes_per_second = 1e6;

bool runs_at(const Step& step, End end) {
  return runs_at_both_ends(step.action) || step.end == end;
}

}  // namespace

Engine::Engine(AttemptContext& context)
    : context_{context},
      domains_{context},
      pump_{context, domains_},
      progress_(context.workload().steps.size()) {
  for (StepIndex index = 0; index < progress_.size(); ++index) {
    for (const End end : both_ends) {
      progress_[index].finished[end] = !runs_at(context.workload().steps[index], end);
    }
  }
}

void Engine::on_news(PeerNews news) {
  if (auto* const endpoints = std::get_if<DomainEndpoints>(&news)) {
    domains_.learn(std::move(*endpoints));
    watch_.on_progress(Clock::now());
  } else if (const auto* const released = std::get_if<ImportReleased>(&news)) {
    domains_.learn(*released);
  } else if (const auto* const steps = std::get_if<StepNews>(&news)) {
    note(*steps, other(context_.end()));
    watch_.on_progress(Clock::now());
  } else if (const auto* const receives = std::get_if<ReceivesPosted>(&news)) {
    pump_.on_receives_posted(*receives);
    watch_.on_progress(Clock::now());
  } else if (const auto* const ended = std::get_if<StreamEnded>(&news)) {
    streamed_bytes_ = ended->bytes;
  } else if (const auto* const probe = std::get_if<Probe>(&news); probe && !context_.halted()) {
    probe->answer ? judge_stall(*probe->answer) : context_.tell_peer(Probe{signs_of_progress()});
  }
}

bool Engine::advance() {
  bool happened = false;
  StepNews news;
  // Everything that is ready is posted, and what waits only for that is begun, before any poll.
  do {
    note(std::exchange(news, {}), context_.end());
    happened = begin_ready_steps(news) || happened;
    happened = pump_.post() || happened;
    pump_.collect(news, measured_);
  } while (!context_.halted() && !(news.posted.empty() && news.finished.empty()));
  note(news, context_.end());
  if (context_.halted()) return true;

  happened = move_data() || happened;
  const Clock::time_point now = Clock::now();
  const ActiveTransfer* const awaited = awaited_transfer();
  if (awaited == nullptr || (happened && !awaited->awaits_target())) {
    watch_.on_progress(now);
  } else if (watch_.begin_probe(now)) {
    context_.tell_peer(Probe{});
  }
  return happened;
}

bool Engine::move_data() {
  bool moved = lend_progress();
  moved = pump_.reap() || moved;
  const bool was_behind = work_on_stream();
  if (!pump_.timing() && !was_behind) return moved;
  moved = moved || was_behind;
  const Clock::time_point begun = Clock::now();
  Clock::time_point now = begun;
  Clock::time_point last_moved = begun;
  const Clock::duration patience = idle_spin();
  const int polls = stream_ ? 1 : polls_per_clock_reading;
  while (!context_.halted() && now - begun < longest_spin && now - last_moved < patience) {
    const bool posted = pump_.post(now);
    const bool reaped = pump_.reap(polls);
    // The queues are topped up before the processor turns to a stream's next piece.
    if (stream_ && reaped) pump_.post(now);
    const bool worked = work_on_stream();
    now = reaped && !worked ? pump_.last_reaped() : Clock::now();
    if (posted || reaped || worked) {
      moved = true;
      last_moved = now;
    } else if (!stream_ && !pump_.timing()) {
      break;
    }
  }
  return moved;
}

// An end that must spin never sleeps, and its peer may need the core.
Clock::duration Engine::idle_spin() const {
  for (const ActiveTransfer& transfer : pump_.active()) {
    if (transfer.step().posting.measure == Measure::latency && !must_spin())
      return latency_spin +
             latency_spin_per_byte * static_cast<Clock::rep>(transfer.request_bytes());
  }
  return longest_idle_spin;
}

// Once in an attempt, and not while that would hold up another transfer.
void Engine::warm_up() {
  if (std::exchange(warm_, true) || !pump_.active().empty()) return;
  const Clock::time_point begun = Clock::now();
  while (!context_.halted() && Clock::now() - begun < latency_warm_up) {
    context_.ledger.enter(Call::poll);
    pump_.reap();
  }
}

bool Engine::lend_progress() {
  if (!must_spin()) {
    last_spin_.reset();
    return false;
  }
  const Clock::time_point begun = Clock::now();
  if (last_spin_ && begun - *last_spin_ > shortest_pause && pauses_ < max_pauses) ++pauses_;
  last_spin_ = begun;
  Clock::time_point yielded = begun;
  for (auto now = begun; !context_.halted() && now - begun < progress_spin; now = Clock::now()) {
    if (now - yielded >= yields_.interval()) {
      std::this_thread::yield();
      yielded = Clock::now();
      yields_.on_yield(yielded - now);
      now = yielded;
    }
    if (pump_.post(now) || pump_.reap(yields_.polls())) return true;
  }
  return false;
}

bool Engine::must_spin() const {
  const auto needs_progress = [](const AttemptPort& port) {
    return port.agreed.limits.needs_progress;
  };
  if (std::ranges::none_of(context_.ports, needs_progress)) return false;
  for (StepIndex index = 0; index < progress_.size(); ++index) {
    const Step& step = context_.workload().steps[index];
    if (posts_requests(step.action) && context_.limits_of(step.domain).needs_progress &&
        !is_finished(index) && is_ready(index))
      return true;
  }
  return false;
}

void Engine::stop_stream() {
  if (!stream_ || !stream_->running()) return;
  stream_->stop();
  measured_.bytes_verified += stream_->bytes_verified();
}

bool Engine::finished() const {
  return std::ranges::all_of(progress_, [](const Progress& step) {
    return step.finished.initiator && step.finished.target;
  });
}

bool Engine::is_finished(StepIndex index) const {
  return progress_[index].finished.initiator && progress_[index].finished.target;
}

bool Engine::is_ready(StepIndex index) const {
  const Step& step = context_.workload().steps[index];
  return std::ranges::all_of(step.after, [&](StepIndex other) { return is_finished(other); }) &&
         std::ranges::all_of(step.during, [&](StepIndex other) { return progress_[other].posted; });
}

bool Engine::transfer_is_due() const {
  if (std::ranges::any_of(pump_.active(), &ActiveTransfer::is_connecting)) return false;
  for (StepIndex index = 0; index < progress_.size(); ++index) {
    if (sends_requests(context_.workload().steps[index]) && is_ready(index)) return true;
  }
  return false;
}

bool Engine::begin_ready_steps(StepNews& news) {
  bool any = false;
  for (StepIndex index = 0; index < progress_.size() && !context_.halted(); ++index) {
    const Progress& progress = progress_[index];
    if (context_.workload().steps[index].posting.streams && !stream_ && is_ready(index))
      stream_.emplace(context_, domains_, index);
    if (progress.finished[context_.end()] || !is_ready(index)) continue;
    if (context_.load.holds_back() && sends_requests(context_.workload().steps[index])) continue;
    any = any || !progress.begun;
    if (!work_on(index)) continue;
    news.finished.push_back(index);
    any = true;
  }
  return any;
}

bool Engine::work_on(StepIndex index) {
  const Step& step = context_.workload().steps[index];
  const bool first_time = !std::exchange(progress_[index].begun, true);
  if (posts_requests(step.action)) {
    if (!first_time) return false;
    if (step.posting.measure == Measure::latency && sends_requests(step)) warm_up();
    pump_.start(index, step.posting.streams ? &*stream_ : nullptr);
    return false;
  }
  context_.ledger.steps[index] = StepState::started;
  switch (step.action) {
    case Action::open: return (!first_time || domains_.create(index)) && domains_.connect(index);
    case Action::release:
      pump_.sweep(step.domain);
      return !context_.halted() && domains_.release(step.domain, index);
    case Action::verify: return verify(index);
    default: return consume(index);
  }
}

bool Engine::verify(StepIndex index) {
  const Step& step = context_.workload().steps[index];
  if (context_.workload().steps[*step.subject].posting.streams) return verify_end_of_stream(index);
  context_.ledger.enter(Call::verify);
  const auto checked =
      domains_.buffer(step.to).check(context_.expected(step), context_.heartbeat());
  if (checked.ok()) measured_.bytes_verified += step.bytes;
  return judge(checked, index);
}

bool Engine::verify_end_of_stream(StepIndex index) {
  if (!stream_ || !streamed_bytes_) return false;
  stream_->allow(*streamed_bytes_);
  if (stream_->done() < *streamed_bytes_) return false;
  stop_stream();
  context_.ledger.enter(Call::verify);
  return judge(domains_.buffer(context_.workload().steps[index].to).check_guards(), index);
}

bool Engine::judge(const Result<std::optional<Mismatch>>& checked, StepIndex index) {
  if (!context_.succeeded(checked, index)) return false;
  const std::optional<Mismatch>& mismatch = *checked;
  if (!mismatch) return true;
  context_.raise({.kind = FaultKind::data_mismatch,
                  .summary = describe(*mismatch),
                  .step = index,
                  .mismatch = mismatch});
  return false;
}

bool Engine::consume(StepIndex index) {
  const Step& step = context_.workload().steps[index];
  context_.ledger.enter(Call::verify);
  return context_.succeeded(domains_.buffer(step.to).fill_from(domains_.buffer(step.from),
                                                               consumer_mask, context_.heartbeat()),
                            index);
}

void Engine::note(const StepNews& news, End end) {
  for (const StepIndex index : news.posted) progress_.at(index).posted = true;
  for (const StepIndex index : news.finished) progress_.at(index).finished[end] = true;
  if (end != context_.end() || (news.posted.empty() && news.finished.empty())) return;
  for (const StepIndex index : news.finished) {
    const bool checks = context_.workload().steps[index].action == Action::verify;
    context_.ledger.steps[index] = checks ? StepState::verified : StepState::completed;
    if (context_.workload().steps[index].posting.streams) stop_stream();
  }
  context_.tell_peer(news);
}

bool Engine::may_be_landing_here(StepIndex index) const {
  const Case& workload = context_.workload();
  const Step& step = workload.steps[index];
  return sends_requests(step) && destination_end(workload, step) == context_.end() &&
         domains_.exists(workload.buffers[step.to].domain) &&
         std::ranges::all_of(step.after, [&](StepIndex other) {
           // The peer may have finished its part and posted before this end has heard of it.
           return progress_[other].finished[context_.end()];
         });
}

std::vector<Landing> Engine::landings() const {
  const Case& workload = context_.workload();
  std::vector<bool> verified(progress_.size());
  for (StepIndex index = 0; index < progress_.size(); ++index) {
    const Step& step = workload.steps[index];
    if (step.action == Action::verify && step.to == workload.steps[*step.subject].to) {
      verified[*step.subject] = is_finished(index);
    }
  }
  std::vector<Landing> found;
  for (StepIndex index = 0; index < progress_.size(); ++index) {
    if (verified[index] || !may_be_landing_here(index)) continue;
    const Step& step = workload.steps[index];
    // Once the sender may have begun a second lap, nobody here knows what belongs where.
    if (step.posting.streams && stream_ && stream_->done() > 0) continue;
    const Pattern sent = context_.expected(step).masked(0);
    const auto right = domains_.buffer(step.to).count_right_bytes(sent, context_.heartbeat());
    if (right.ok()) found.push_back({index, *right});
  }
  return found;
}

// A receive is awaited only once its send has completed. Until then any stall is the sender's.
const ActiveTransfer* Engine::awaited_transfer() const {
  for (const ActiveTransfer& transfer : pump_.active()) {
    const Step& step = transfer.step();
    if (step.action != Action::receive || is_finished(*step.subject)) return &transfer;
  }
  return nullptr;
}

std::uint64_t Engine::signs_of_progress() {
  std::uint64_t changed = pauses_ + (stream_ ? stream_->signs_of_progress() : 0);
  for (StepIndex index = 0; index < progress_.size() && !context_.halted(); ++index) {
    if (is_finished(index) || !may_be_landing_here(index)) continue;
    const GuardedBuffer buffer = domains_.buffer(context_.workload().steps[index].to);
    // On a card each sample is a copy to the host, as in a check of the data.
    context_.ledger.enter(buffer.memory->kind() == MemoryKind::host ? Call::poll : Call::verify);
    const auto samples = buffer.count_changed_samples();
    context_.ledger.enter(Call::poll);
    if (context_.succeeded(samples, index)) changed += *samples;
  }
  return changed;
}

void Engine::judge_stall(std::uint64_t peers_samples) {
  if (pump_.reap()) watch_.on_progress(Clock::now());
  const ActiveTransfer* const awaited = awaited_transfer();
  Seconds timeout = context_.assignment.stall_timeout;
  if (awaited != nullptr && awaited->repeating()) {
    timeout +=
        Seconds{static_cast<double>(awaited->request_bytes()) / slowest_repeat_bytes_per_second};
  }
  const auto silence = watch_.on_answer(peers_samples + signs_of_progress(), timeout, Clock::now());
  if (!silence || awaited == nullptr || context_.halted()) return;
  const std::uint64_t posted = context_.ledger.total(&LedgerQueue::posted);
  const std::uint64_t completed = context_.ledger.total(&LedgerQueue::completed);
  const char* const detail = awaited->is_refused()      ? "the next was never accepted, "
                             : awaited->awaits_target() ? "the stream's marks do not arrive, "
                                                        : "";
  context_.raise({.kind = FaultKind::stall,
                  .summary = fmt::format("stalled: {} posted, {} completed, {}no progress for {}",
                                         count_of(posted, "request"), completed, detail,
                                         format_duration(*silence)),
                  .step = awaited->index(),
                  .seconds_without_progress = silence});
}

}  // namespace pairqual
