// Decides when requests have stalled. Progress is a completion or new bytes at the destination; a
// large request gives no completion until it ends, so the destination is asked. A stall is called
// only on an answer to a question put after the time ran out, so a peer that is merely busy, or a
// pause of this process, never causes one.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/units.hpp"

namespace pairqual {

class StallWatch {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  static constexpr std::chrono::milliseconds probe_interval{200};

  void on_progress(TimePoint now) { last_progress_ = now; }

  // Whether to ask the destination now. There is one question at a time.
  bool begin_probe(TimePoint now) {
    if (asking_ || now - std::max(last_progress_, asked_) < probe_interval) return false;
    asking_ = true;
    asked_ = now;
    return true;
  }

  // `landed` is any number that changes when data arrives. Gives the time without progress, if that
  // amounts to a stall.
  std::optional<Seconds> on_answer(std::uint64_t landed, Seconds timeout, TimePoint now) {
    asking_ = false;
    if (std::exchange(landed_, landed) != landed) on_progress(now);
    if (asked_ - last_progress_ < timeout) return std::nullopt;
    return now - last_progress_;
  }

 private:
  TimePoint last_progress_;
  TimePoint asked_;
  bool asking_ = false;
  std::uint64_t landed_ = 0;
};

}  // namespace pairqual
