// Decides when a stream's next PUT may go, and makes the requests that exchange the two marks.
//
// An exchange WRITEs how far the exchange before it has flushed, flushes all that has completed
// since, and READs how far the target has checked. There is one at a time, among the PUTs.
#pragma once

#include "harness/worker/stream.hpp"

namespace pairqual {

class StreamPacer {
 public:
  struct Shape {
    std::uint64_t lap_bytes = 0;
    std::uint64_t chunk_bytes = 0;
    std::uint64_t chunks = 0;           // in a lap
    std::uint32_t queues_to_flush = 0;  // 0 where a completed WRITE is visible
    Location own_scratch;
    Location peers_scratch;
  };

  StreamPacer(Stream& stream, const Shape& shape);

  // PUTs are numbered through all laps. Its data must be ready, and its place checked.
  [[nodiscard]] bool may_post(std::uint64_t number) const;
  // `chunk` is its place in the lap.
  void on_put_completed(std::uint64_t chunk);

  // Begins an exchange if there is news, or if the next PUT has waited long enough to ask again.
  void exchange_if_due(std::uint64_t next_put, Clock::time_point now);
  // The queue for next_request(), counted from the step's first; nothing while there is none.
  [[nodiscard]] std::optional<std::uint32_t> next_lane() const;
  [[nodiscard]] Request next_request() const;
  void on_accepted() { ++accepted_; }
  void on_answer();
  [[nodiscard]] bool is_exchanging() const { return answered_ < requests_; }
  // Whether all has landed, and it only asks the target again and again.
  [[nodiscard]] bool awaits_target() const { return waiting_since_.has_value(); }

 private:
  // The position after so many PUTs.
  [[nodiscard]] std::uint64_t position_after(std::uint64_t puts) const;
  [[nodiscard]] bool has_room(std::uint64_t number) const;

  Stream* stream_;
  Shape shape_;
  std::uint64_t most_in_flight_;
  std::vector<bool> completed_early_;  // by chunk: before an earlier PUT

  // Numbers of PUTs from the start, each at most the one before it.
  std::uint64_t completed_ = 0;
  std::uint64_t flushed_ = 0;  // once the exchange under way has ended
  std::uint64_t told_ = 0;
  std::uint64_t checked_bytes_ = 0;

  // Of the latest exchange.
  std::uint32_t requests_ = 0;
  std::uint32_t accepted_ = 0;
  std::uint32_t answered_ = 0;
  std::optional<Clock::time_point> waiting_since_;
  Clock::time_point next_question_;
};

}  // namespace pairqual
