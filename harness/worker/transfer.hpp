// One step's requests: which comes next on which queue, and when the step is done.
#pragma once

#include "harness/worker/stream_pacer.hpp"

namespace pairqual {

class ActiveTransfer {
 public:
  // `stream` is null unless the step streams.
  ActiveTransfer(const AttemptContext& context, const Domains& domains, StepIndex index,
                 Stream* stream);

  // The queue that next_request() belongs on; nothing while there is nothing to post.
  [[nodiscard]] std::optional<std::uint32_t> next_queue(Clock::time_point now) {
    if (!flushing_ && !finished_) {
      if (pacer_) return next_queue_of_stream(now);
      if (posted_ == allowed_ && !all_posted()) return std::nullopt;
      if (offered_ || payload_left(now)) return first_queue_ + lane_;
      if (completed_ < posted_) return std::nullopt;
      end_payload();
    }
    return next_queue_to_flush();
  }
  // Has no id yet. It stays the next until the device has accepted it.
  [[nodiscard]] Request next_request() const;
  void on_accepted(Clock::time_point now);
  // It is offered again, even if its time to repeat ends meanwhile.
  void on_refused() { offered_ = true; }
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
  [[nodiscard]] bool repeating() const { return posted_ > chunks_; }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] std::uint64_t request_bytes() const { return chunk_bytes_; }

  // Adds the figures that the step was to take. Call it once, when it has finished.
  void measure(Measurements& into);

 private:
  [[nodiscard]] bool payload_left(Clock::time_point now) const;
  void end_payload();
  std::optional<std::uint32_t> next_queue_of_stream(Clock::time_point now);
  [[nodiscard]] std::optional<std::uint32_t> next_queue_to_flush() const {
    if (flushes_to_post_ == 0) return std::nullopt;
    return first_queue_ + flushes_to_post_ - 1;
  }
  [[nodiscard]] std::uint32_t queues_to_flush() const;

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

  std::uint64_t posted_ = 0;
  std::uint64_t allowed_ = UINT64_MAX;
  std::optional<std::uint64_t> told_;
  std::uint64_t completed_ = 0;
  std::uint64_t chunk_ = 0;  // the next to post
  std::uint32_t lane_ = 0;   // and its queue, counted from the step's first
  bool offered_ = false;
  bool needs_flush_;
  bool for_immediates_;
  bool flushing_ = false;
  std::uint32_t flushes_to_post_ = 0;
  std::uint32_t flushes_to_complete_ = 0;
  bool finished_ = false;
  std::optional<StreamPacer> pacer_;  // until a stream's payload has ended
  bool exchanging_ = false;           // the next request is the pacer's

  Clock::time_point first_post_;
  Clock::time_point last_completion_;
  std::uint64_t bytes_moved_ = 0;
  std::vector<Clock::duration> latencies_;
};

}  // namespace pairqual
