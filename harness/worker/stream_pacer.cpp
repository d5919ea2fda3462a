#include "harness/worker/stream_pacer.hpp"

#include <algorithm>

namespace pairqual {
namespace {

constexpr Clock::duration longest_wait_to_ask = std::chrono::milliseconds{10};

}  // namespace

StreamPacer::StreamPacer(Stream& stream, const Shape& shape)
    : stream_{&stream},
      shape_{shape},
      most_in_flight_{(shape.chunks + windows_in_a_lap - 1) / windows_in_a_lap},
      completed_early_(shape.chunks) {}

std::uint64_t StreamPacer::position_after(std::uint64_t puts) const {
  return puts / shape_.chunks * shape_.lap_bytes + puts % shape_.chunks * shape_.chunk_bytes;
}

bool StreamPacer::has_room(std::uint64_t number) const {
  return position_after(number + 1) <= checked_bytes_ + shape_.lap_bytes;
}

bool StreamPacer::may_post(std::uint64_t number) const {
  return number - completed_ < most_in_flight_ && has_room(number) &&
         position_after(number + 1) <= stream_->done();
}

void StreamPacer::on_put_completed(std::uint64_t chunk) {
  completed_early_[chunk] = true;
  while (completed_early_[completed_ % shape_.chunks])
    completed_early_[completed_++ % shape_.chunks] = false;
  stream_->allow(position_after(completed_) + shape_.lap_bytes);
}

void StreamPacer::exchange_if_due(std::uint64_t next_put, Clock::time_point now) {
  if (is_exchanging()) return;
  const bool has_news = completed_ > told_;
  if (has_news || next_put > completed_ || has_room(next_put)) {
    waiting_since_.reset();
    if (!has_news) return;
  } else {
    if (!waiting_since_) waiting_since_ = next_question_ = now;
    if (now < next_question_) return;
    next_question_ = now + std::min((now - *waiting_since_) / 2, longest_wait_to_ask);
  }
  if (shape_.queues_to_flush == 0) flushed_ = completed_;
  told_ = flushed_;
  stream_->set_own_mark(position_after(told_));
  requests_ = 1 + (completed_ > flushed_ ? shape_.queues_to_flush : 1);
  accepted_ = answered_ = 0;
  flushed_ = completed_;
}

// The first READ follows the WRITE on its queue, and so flushes that too.
std::optional<std::uint32_t> StreamPacer::next_lane() const {
  if (accepted_ == requests_) return std::nullopt;
  return std::max(accepted_, 1U) - 1;
}

Request StreamPacer::next_request() const {
  Request request{.opcode = accepted_ == 0 ? Opcode::write : Opcode::read,
                  .length = accepted_ < 2 ? Stream::mark_bytes : 1,
                  .local_key = shape_.own_scratch.key,
                  .remote_key = shape_.peers_scratch.key,
                  .local_address = shape_.own_scratch.address,
                  .remote_address = shape_.peers_scratch.address};
  if (accepted_ == 0) {
    request.local_address += Stream::own_mark_offset;
    request.remote_address += Stream::peers_mark_offset;
  } else if (accepted_ == 1) {
    request.local_address += Stream::peers_mark_offset;
    request.remote_address += Stream::own_mark_offset;
  }
  return request;
}

void StreamPacer::on_answer() {
  if (++answered_ < requests_) return;
  const std::uint64_t before = std::exchange(checked_bytes_, stream_->peers_mark());
  if (checked_bytes_ > before) waiting_since_.reset();
}

}  // namespace pairqual
