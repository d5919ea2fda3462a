// Measures time while this process keeps looking. A long gap between two looks means that it was
// suspended itself, as a queue may suspend a whole job, and is not held against whatever it waits
// for.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/units.hpp"

namespace pairqual {

class AwakeTimer {
 public:
  // Call it several times a second.
  Seconds elapsed() {
    constexpr Seconds longest_gap{0.5};
    const auto now = std::chrono::steady_clock::now();
    return elapsed_ += std::min<Seconds>(now - std::exchange(last_look_, now), longest_gap);
  }

 private:
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  Seconds elapsed_{};
};

}  // namespace pairqual
