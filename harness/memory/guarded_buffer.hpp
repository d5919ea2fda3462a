// A buffer with its guard bytes, and the work of filling and checking it.
#pragma once

#include <functional>

#include "harness/memory/pattern.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// Called between slices of long work, so that a busy host is not taken for a hung one.
using StillWorking = std::function<void()>;

struct GuardedBuffer {
  std::span<std::byte> data;  // guard_bytes on either side of it belong to it too
  Pattern start;              // what `data` holds at first
  // The guards carry the same pattern on under this mask. No two buffers of a transfer share one,
  // so a byte copied from beyond a source's end always changes the destination's guard.
  std::uint8_t guard_mask = 1;

  void fill(const StillWorking& working) const;

  // Compares every byte and both guards.
  [[nodiscard]] std::optional<Mismatch> check(const Pattern& expected,
                                              const StillWorking& working) const;
  [[nodiscard]] std::uint64_t count_right_bytes(const Pattern& expected,
                                                const StillWorking& working) const;

  // How many of a bounded number of evenly spaced bytes have changed: a cheap sign of progress that
  // does not assume that bytes land in order.
  [[nodiscard]] std::uint64_t count_changed_samples() const;
};

// "1 wrong byte at offset 512 (flipped): expected 3f, found 2f".
std::string describe(const Mismatch& mismatch);

// Calls `work` with the position and size of each slice, and `working` after each.
void in_slices(std::uint64_t bytes, const StillWorking& working,
               const std::function<void(std::uint64_t, std::uint64_t)>& work);

}  // namespace pairqual
