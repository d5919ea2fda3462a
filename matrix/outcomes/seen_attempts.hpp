// Tells an attempt from its copies, which several runs may hold.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "matrix/records/attempt.hpp"

namespace pairqual {

// An open-addressed table: std::unordered_set would make an allocation for each of a million ids.
class SeenAttempts {
 public:
  // No more than `most` attempts may be shown to it.
  explicit SeenAttempts(std::size_t limit) : slots_(std::bit_ceil(limit + limit / 2 + 2)) {}

  // An attempt with no id is always new. So is one that shares its id with a different result: a
  // pass must never stand in for a failure, nor one pair's failure for another's.
  bool is_new(const Attempt& attempt) {
    if (attempt.id.empty()) return true;
    std::uint64_t result = static_cast<std::uint8_t>(attempt.outcome);
    if (attempt.outcome == Outcome::fail) {
      for (const Interned name : {attempt.case_name, attempt.initiator, attempt.target})
        result = result * scatter + name.number();
    }
    // Ids that are numbered in a row share a cache line.
    const std::uint64_t key = attempt.id.key() + result * scatter;
    const std::uint64_t line = (key / 8 * scatter) >> 32U;
    for (std::uint64_t probe = line * 8 + key % 8;; ++probe) {
      std::uint64_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == key) return false;
      if (slot != 0) continue;
      slot = key;
      return true;
    }
  }

 private:
  static constexpr std::uint64_t scatter = 0x9e3779b97f4a7c15U;

  std::vector<std::uint64_t> slots_;  // 0 marks a free one
};

}  // namespace pairqual
