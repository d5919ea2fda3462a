#include "harness/worker/transfer.hpp"

#include <algorithm>

namespace pairqual {
namespace {

constexpr std::size_t max_latencies = 1U << 20U;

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

std::uint32_t ActiveTransfer::queues_to_flush() const {
  if (!needs_flush_) return 0;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(step_->posting.queues, chunks_));
}

// A stream always goes on into its second lap, so it cannot pass if the marks never arrive.
std::optional<std::uint32_t> ActiveTransfer::next_queue_of_stream(Clock::time_point now) {
  if (offered_ && !exchanging_) return first_queue_ + lane_;
  const bool more = !repeating() || payload_left(now);
  if (more) pacer_->exchange_if_due(posted_, now);
  const std::optional<std::uint32_t> lane = pacer_->next_lane();
  exchanging_ = lane.has_value();
  if (lane) return first_queue_ + *lane;
  if (more && pacer_->may_post(posted_)) return first_queue_ + lane_;
  if (more || completed_ < posted_ || pacer_->is_exchanging()) return std::nullopt;
  pacer_.reset();
  end_payload();
  return next_queue_to_flush();
}

bool ActiveTransfer::payload_left(Clock::time_point now) const {
  return !all_posted() || now - first_post_ < step_->posting.repeat_for || load_->keeps_sending();
}

// The flush waits for the payload's completions, so that a PUT's own fault is seen on its own.
void ActiveTransfer::end_payload() {
  flushing_ = needs_flush_;
  finished_ = !flushing_;
  flushes_to_post_ = flushes_to_complete_ = queues_to_flush();
}

Request ActiveTransfer::next_request() const {
  if (exchanging_) return pacer_->next_request();
  if (flushing_) {
    return {.opcode = Opcode::read,
            .length = 1,
            .local_key = scratch_.key,
            .remote_key = remote_.key,
            .local_address = scratch_.address,
            .remote_address = remote_.address + (flushes_to_post_ - 1) * chunk_bytes_};
  }
  const Posting& posting = step_->posting;
  const std::uint64_t offset = chunk_ * chunk_bytes_;
  // An atomic finds the word that its result is to hold, and leaves the pattern's next.
  const std::uint64_t word = expected_.from(static_cast<std::int64_t>(offset)).word();
  const bool in_place = is_atomic(step_->action) || is_message(step_->action);
  return {.opcode = opcode_of(step_->action),
          .send_inline = posting.send_inline,
          .fence = posting.fence,
          .ends_transfer = chunk_ + 1 == chunks_,
          .for_immediate = for_immediates_,
          .segments = step_->action == Action::receive ? 1 : posting.segments,
          .length = static_cast<std::uint32_t>(std::min(chunk_bytes_, step_->bytes - offset)),
          .immediate = static_cast<std::uint32_t>(word >> 32U),
          .local_key = local_.key,
          .remote_key = remote_.key,
          .local_address = local_.address + offset,
          .remote_address = remote_.address + (in_place ? 0 : offset),
          .compare_or_add = step_->action == Action::fetch_add ? Pattern::stride : word,
          .swap = word + Pattern::stride};
}

void ActiveTransfer::on_accepted(Clock::time_point now) {
  offered_ = false;
  if (exchanging_) return pacer_->on_accepted();
  if (flushing_) {
    --flushes_to_post_;
    return;
  }
  if (posted_++ == 0) first_post_ = now;
  const bool last = chunk_ + 1 == chunks_;
  chunk_ = last ? 0 : chunk_ + 1;
  lane_ = last || lane_ + 1 == step_->posting.queues ? 0 : lane_ + 1;
}

void ActiveTransfer::on_success(const LedgerRequest& request, Clock::time_point now) {
  if (request.flush) {
    if (pacer_) return pacer_->on_answer();
    finished_ = --flushes_to_complete_ == 0;
    return;
  }
  ++completed_;
  if (pacer_)
    pacer_->on_put_completed((request.request.local_address - local_.address) / chunk_bytes_);
  bytes_moved_ += request.request.length;
  last_completion_ = now;
  if (latencies_.size() < latencies_.capacity()) latencies_.push_back(now - request.posted);
}

void ActiveTransfer::measure(Measurements& into) {
  if (step_->action == Action::receive) return;
  const Seconds taken = last_completion_ - first_post_;
  if (step_->posting.measure == Measure::bandwidth && taken > Seconds{0}) {
    const double gbps = static_cast<double>(bytes_moved_) * 8e-9 / taken.count();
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
