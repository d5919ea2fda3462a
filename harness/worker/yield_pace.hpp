// How often an end that spins offers its core to others. The peer may be waiting for that core, but
// each offer takes as long as a small request does. So offers that nobody takes become rare.
#pragma once

#include <algorithm>
#include <chrono>

namespace pairqual {

class YieldPace {
 public:
  static constexpr std::chrono::microseconds shortest_interval{10};
  // A yield that took less than this ran nothing else.
  static constexpr std::chrono::microseconds shortest_turn{3};

  [[nodiscard]] std::chrono::microseconds interval() const { return shortest_interval * factor_; }
  // How often to poll between two readings of the clock.
  [[nodiscard]] int polls() const { return std::min(factor_, 16); }

  void on_yield(std::chrono::nanoseconds taken) {
    factor_ = taken < shortest_turn ? std::min(2 * factor_, 32) : 1;
  }

 private:
  int factor_ = 1;
};

}  // namespace pairqual
