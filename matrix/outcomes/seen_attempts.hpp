// Tells an attempt from its copies, which several runs may hold.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "matrix/records/attempt_id.hpp"

namespace pairqual {

// An open-addressed table: std::unordered_set would make an allocation for each of a million ids.
class SeenAttempts {
 public:
  // No more than `most` attempts may be shown to it.
  explicit SeenAttempts(std::size_t limit) : slots_(std::bit_ceil(limit + limit / 2 + 2)) {}

  // An attempt with no id is always new.
  bool is_new(AttemptId id) {
    if (id.empty()) return true;
    // Ids that are numbered in a row share a cache line.
    const std::uint64_t key = id.key();
    const std::uint64_t line = (key / 8 * 0x9e3779b97f4a7c15U) >> 32U;
    for (std::uint64_t probe = line * 8 + key % 8;; ++probe) {
      std::uint64_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == key) return false;
      if (slot != 0) continue;
      slot = key;
      return true;
    }
  }

 private:
  std::vector<std::uint64_t> slots_;  // no id's key is 0
};

}  // namespace pairqual
