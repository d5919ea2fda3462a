// One step's requests: which comes next on which queue, and when the step is done.
#pragma once

#include "harness/worker/stream_pacer.hpp"

namespace pairqual {

class ActiveTransfer {
 public:
  // `stream` is null unless the step streams.
  ActiveTransfer(const AttemptContext& context, const Domains& domains, StepIndex index,
                 Stream* stream);

  // Whether there is a request to post. If so, next_queue() and next_request() describe it.
  [[nodiscard]] bool has_next(Clock::time_point now);
  [[nodiscard]] std::uint32_t next_queue() const {
    if (exchanging_) return first_queue_ + exchange_lane_;
    return first_queue_ + (flushing_ ? flushes_to_post_ - 1 : lane_);
  }
  // Has no id yet. It stays the next until the device has accepted it.
  [[nodiscard]] Request next_request() const;
  void on_accepted(Clock::time_point now);
  // It is offered again, even if its time to repeat ends meanwhile.
  void on_refused() {
    offered_ = true;
    warms_up_ = warms_up_ || (is_connecting() && step_->posting.measure == Measure::bandwidth);
  }
  void on_success(const LedgerRequest& request, Clock::time_point now);

  // Holds back all but its first `requests`, until a later call allows more.
  void allow(std::uint64_t requests) { allowed_ = requests; }
  // How many requests it has posted, at the first call and whenever that has changed.
  std::optional<std::uint64_t> posted_since_asked() {
    return std::exchange(told_, posted_) == posted_ ? std::nullopt : std::optional{posted_};
  }

  [[nodiscard]] StepIndex index() const { return index_; }
  [[nodiscard]] const Step& step() const { return *step_; }
  // Whether next_request() is no part of the payload.
  [[nodiscard]] bool flushing() const { return flushing_ || exchanging_; }
  [[nodiscard]] bool awaits_target() const { return pacer_ && pacer_->awaits_target(); }
  [[nodiscard]] std::uint64_t bytes_moved() const { return bytes_moved_; }
  // Whether each of its bytes has been posted at least once.
  [[nodiscard]] bool all_posted() const { return posted_ >= chunks_; }
  [[nodiscard]] bool is_refused() const { return offered_; }
  // Some queues connect at their first request, one after another, and refuse it until then.
  [[nodiscard]] bool is_connecting() const { return offered_ && posted_ < lanes_; }
  [[nodiscard]] bool repeating() const { return posted_ > chunks_; }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] std::uint64_t request_bytes() const { return chunk_bytes_; }

  // Adds the figures that the step was to take. Call it once, when it has finished.
  void measure(Measurements& into);

 private:
  [[nodiscard]] bool payload_left(Clock::time_point now) const {
    const Clock::duration timed = is_after_warm_up() ? Clock::duration{} : now - timed_since_;
    return !all_posted() || timed < repeat_for_ || load_->keeps_sending();
  }
  // Where queues had to connect, a bandwidth leaves out the first request of each. Its clock starts
  // with the next, if there is one. Nothing is in flight then, so no byte counts without its time.
  [[nodiscard]] bool is_after_warm_up() const { return warms_up_ && posted_ == lanes_; }
  bool stream_has_next(Clock::time_point now);
  [[nodiscard]] Request next_flush() const;
  void end_payload();
  [[nodiscard]] std::uint32_t queues_to_flush() const { return needs_flush_ ? lanes_ : 0; }

  StepIndex index_;
  const Step* step_;
  const LoadSender* load_;
  Pattern expected_;
  Location local_;
  Location remote_;
  Location scratch_;
  std::uint32_t first_queue_;
  std::uint64_t chunk_bytes_;
  std::uint64_t chunks_;
  std::uint32_t lanes_;  // the queues that get a request
  Clock::duration repeat_for_;
  Opcode opcode_;
  bool in_place_;  // every request has the same remote address

  std::uint64_t posted_ = 0;
  std::uint64_t allowed_ = UINT64_MAX;
  std::optional<std::uint64_t> told_;
  std::uint64_t completed_ = 0;
  std::uint64_t chunk_ = 0;  // the next to post
  std::uint32_t lane_ = 0;   // and its queue, counted from the step's first
  bool offered_ = false;
  bool warms_up_ = false;
  bool needs_flush_;
  bool for_immediates_;
  bool flushing_ = false;
  std::uint32_t flushes_to_post_ = 0;
  std::uint32_t flushes_to_complete_ = 0;
  bool finished_ = false;
  std::optional<StreamPacer> pacer_;  // until a stream's payload has ended
  bool exchanging_ = false;           // the next request is the pacer's
  std::uint32_t exchange_lane_ = 0;

  Clock::time_point timed_since_;
  Clock::time_point last_completion_;
  std::uint64_t bytes_moved_ = 0;
  std::uint64_t untimed_bytes_ = 0;  // of those
  std::vector<Clock::duration> latencies_;
};

// These run for every request, so they are where the pump can inline them.

[[gnu::always_inline]] inline bool ActiveTransfer::has_next(Clock::time_point now) {
  if (!flushing_ && !finished_) {
    if (is_after_warm_up() && completed_ < posted_) return false;
    if (pacer_) return stream_has_next(now);
    if (posted_ == allowed_ && !all_posted()) return false;
    if (offered_ || payload_left(now)) return true;
    if (completed_ < posted_) return false;
    end_payload();
  }
  return flushes_to_post_ > 0;
}

[[gnu::always_inline]] inline Request ActiveTransfer::next_request() const {
  if (exchanging_) return pacer_->next_request();
  if (flushing_) return next_flush();
  const Posting& posting = step_->posting;
  const std::uint64_t offset = chunk_ * chunk_bytes_;
  // An atomic finds the word that its result is to hold, and leaves the pattern's next.
  const std::uint64_t word = expected_.from(static_cast<std::int64_t>(offset)).word();
  return {.opcode = opcode_,
          .send_inline = posting.send_inline,
          .fence = posting.fence,
          .ends_transfer = chunk_ + 1 == chunks_,
          .for_immediate = for_immediates_,
          .segments = opcode_ == Opcode::receive ? 1 : posting.segments,
          .length = static_cast<std::uint32_t>(std::min(chunk_bytes_, step_->bytes - offset)),
          .immediate = static_cast<std::uint32_t>(word >> 32U),
          .local_key = local_.key,
          .remote_key = remote_.key,
          .local_address = local_.address + offset,
          .remote_address = remote_.address + (in_place_ ? 0 : offset),
          .compare_or_add = opcode_ == Opcode::fetch_add ? Pattern::stride : word,
          .swap = word + Pattern::stride};
}

inline void ActiveTransfer::on_accepted(Clock::time_point now) {
  offered_ = false;
  if (exchanging_) return pacer_->on_accepted();
  if (flushing_) {
    --flushes_to_post_;
    return;
  }
  if (posted_ == 0 || is_after_warm_up()) {
    timed_since_ = now;
    untimed_bytes_ = bytes_moved_;
  }
  ++posted_;
  const bool last = chunk_ + 1 == chunks_;
  chunk_ = last ? 0 : chunk_ + 1;
  lane_ = last || lane_ + 1 == step_->posting.queues ? 0 : lane_ + 1;
}

inline void ActiveTransfer::on_success(const LedgerRequest& request, Clock::time_point now) {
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

}  // namespace pairqual
