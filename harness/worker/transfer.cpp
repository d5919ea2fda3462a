#include "harness/worker/transfer.hpp"

#include <algorithm>

namespace pairqual {
namespace {

constexpr std::size_t max_latencies = 1U << 20U;
constexpr std::chrono::years longest_repeat{100};  // the clock cannot count 300

Opcode opcode_of(Action action) {
  switch (action) {
    case Action::get: return Opcode::read;
    case Action::send: return Opcode::send;
    case Action::put_immediate: return Opcode::write_immediate;
    case Action::receive: return Opcode::receive;
    case Action::fetch_add: return Opcode::fetch_add;
    case Action::compare_swap: return Opcode::compare_swap;
    default: return Opcode::write;
  }
}

bool is_message(Action action) {
  return action == Action::send || action == Action::receive;
}

bool lands_here(Action action) {
  return pulls_data(action) || action == Action::receive;
}

}  // namespace

ActiveTransfer::ActiveTransfer(const AttemptContext& context, const Domains& domains,
                               StepIndex index, Stream* stream)
    : index_{index},
      step_{&context.workload().steps[index]},
      load_{&context.load},
      expected_{context.expected(*step_).masked(0)},
      local_{domains.locate(lands_here(step_->action) ? step_->to : step_->from)},
      remote_{domains.locate(lands_here(step_->action) ? step_->from : step_->to)},
      scratch_{domains.scratch(step_->domain)},
      first_queue_{domains.first_queue(step_->domain) + step_->posting.first_queue},
      chunk_bytes_{std::min({step_->posting.chunk == 0 ? step_->bytes : step_->posting.chunk,
                             step_->bytes, context.limits_of(step_->domain).message_bytes})},
      chunks_{(step_->bytes + chunk_bytes_ - 1) / chunk_bytes_},
      lanes_{static_cast<std::uint32_t>(std::min<std::uint64_t>(step_->posting.queues, chunks_))},
      repeat_for_{std::chrono::duration_cast<Clock::duration>(
          std::min<Seconds>(step_->posting.repeat_for, longest_repeat))},
      opcode_{opcode_of(step_->action)},
      in_place_{is_atomic(step_->action) || is_message(step_->action)},
      needs_flush_{step_->flush && context.limits_of(step_->domain).needs_flushing_read},
      for_immediates_{step_->action == Action::receive &&
                      context.workload().steps[*step_->subject].action == Action::put_immediate} {
  if (is_message(step_->action)) remote_ = {};
  if (step_->posting.measure == Measure::latency) {
    latencies_.reserve(std::min<std::uint64_t>(chunks_, max_latencies));
  }
  if (stream == nullptr) return;
  pacer_.emplace(*stream, StreamPacer::Shape{step_->bytes, chunk_bytes_, chunks_, queues_to_flush(),
                                             scratch_, domains.peers_scratch(step_->domain)});
}

// A stream always goes on into its second lap, so it cannot pass if the marks never arrive.
bool ActiveTransfer::stream_has_next(Clock::time_point now) {
  if (offered_ && !exchanging_) return true;
  const bool more = !repeating() || payload_left(now);
  if (more) pacer_->exchange_if_due(posted_, now);
  const std::optional<std::uint32_t> lane = pacer_->next_lane();
  exchanging_ = lane.has_value();
  exchange_lane_ = lane.value_or(0);
  if (lane || (more && pacer_->may_post(posted_))) return true;
  if (more || completed_ < posted_ || pacer_->is_exchanging()) return false;
  pacer_.reset();
  end_payload();
  return flushes_to_post_ > 0;
}

// The flush waits for the payload's completions, so that a PUT's own fault is seen on its own.
void ActiveTransfer::end_payload() {
  flushing_ = needs_flush_;
  finished_ = !flushing_;
  flushes_to_post_ = flushes_to_complete_ = queues_to_flush();
}

Request ActiveTransfer::next_flush() const {
  return {.opcode = Opcode::read,
          .length = 1,
          .local_key = scratch_.key,
          .remote_key = remote_.key,
          .local_address = scratch_.address,
          .remote_address = remote_.address + (flushes_to_post_ - 1) * chunk_bytes_};
}

void ActiveTransfer::measure(Measurements& into) {
  if (step_->action == Action::receive) return;
  const Seconds taken = last_completion_ - timed_since_;
  if (step_->posting.measure == Measure::bandwidth && taken > Seconds{0}) {
    const double gbps = static_cast<double>(bytes_moved_ - untimed_bytes_) * 8e-9 / taken.count();
    into.gbps = std::min(gbps, into.gbps.value_or(gbps));  // of several, the slowest
  }
  if (latencies_.empty()) return;
  std::ranges::sort(latencies_);
  const auto percentile = [&](std::size_t percent) {
    const Clock::duration value = latencies_[(latencies_.size() * percent + 99) / 100 - 1];
    return std::chrono::duration<double, std::micro>{value}.count();
  };
  into.latency = {percentile(50), percentile(99), percentile(100)};
}

}  // namespace pairqual
