// A buffer with its guard bytes, and the work of filling and checking it.
#pragma once

#include <functional>

#include "harness/memory/memory.hpp"
#include "harness/memory/pattern.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// Called between slices of long work, so that a busy host is not taken for a hung one.
using StillWorking = std::function<void()>;

struct GuardedBuffer {
  Memory* memory = &host_memory();
  std::uint64_t address = 0;  // guard_bytes on either side of its data belong to it too
  std::uint64_t bytes = 0;
  Pattern start;  // what its data is at first
  // The guards carry the same pattern on under this mask. No two buffers of a transfer share one,
  // so a byte copied from beyond a source's end always changes the destination's guard.
  std::uint8_t guard_mask = 1;

  Result<> fill(const StillWorking& working) const;

  // Compares every byte and both guards.
  Result<std::optional<Mismatch>> check(const Pattern& expected, const StillWorking& working) const;
  Result<std::optional<Mismatch>> check_guards() const;
  // For a part of the data that takes little time. Patterns and a mismatch's offsets count from
  // the data's start. `before` is what the part held until the transfer.
  Result<> fill_part(std::uint64_t offset, std::uint64_t size, const Pattern& data) const;
  Result<std::optional<Mismatch>> check_part(std::uint64_t offset, std::uint64_t size,
                                             const Pattern& before, const Pattern& expected) const;
  Result<std::uint64_t> count_right_bytes(const Pattern& expected,
                                          const StillWorking& working) const;

  // How many of a bounded number of evenly spaced bytes have changed: a cheap sign of progress that
  // does not assume that bytes land in order.
  Result<std::uint64_t> count_changed_samples() const;

  // Its data becomes that of `input`, XOR the mask.
  Result<> fill_from(const GuardedBuffer& input, std::uint8_t mask,
                     const StillWorking& working) const;
};

// "1 wrong byte at offset 512 (flipped): expected 3f, found 2f".
std::string describe(const Mismatch& mismatch);

}  // namespace pairqual
