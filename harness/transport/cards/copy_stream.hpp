// A queue of copies: one stream of a card, with an event behind each request.
#pragma once

#include <deque>

#include "harness/cards/card_memory.hpp"
#include "harness/transport/transport.hpp"

namespace pairqual {

class CopyStream {
 public:
  // A runtime holds about a thousand tasks on a stream, and then waits inside the call that adds
  // one, which would turn a stall into a hang. Each request is two tasks.
  static constexpr std::uint32_t deepest = 256;

  CopyStream(CardMemory& card, CardRuntime::Stream stream, const QueueShape& shape)
      : card_{card}, stream_{stream}, shape_{shape} {}

  [[nodiscard]] const QueueShape& shape() const { return shape_; }

  Result<> connect();
  // A copy cannot be taken back, so this only refuses new ones.
  void stop() { state_ = State::stopped; }
  // It is refused while a copy may still be running, since that copy uses both ends' memory.
  Result<> release();

  Result<Posted> post(const Request& request);
  Result<std::size_t> poll(std::span<Completion> into);

  [[nodiscard]] Result<QueueState> query() const;
  [[nodiscard]] DeviceRecord view() const;

 private:
  enum class State : std::uint8_t { created, ready, stopped };
  struct Copy {
    std::uint64_t id = 0;
    CardRuntime::Event event = nullptr;
  };

  CardMemory& card_;
  CardRuntime::Stream stream_;
  QueueShape shape_;
  State state_ = State::created;
  bool failed_ = false;     // a copy did, so the stream runs nothing more
  bool untracked_ = false;  // a copy has no event behind it
  std::deque<Copy> running_;
  std::vector<CardRuntime::Event> spare_events_;
};

}  // namespace pairqual
