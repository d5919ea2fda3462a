// The pattern's inner loops, once for each set of vector instructions. All give the same bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace pairqual {

struct Pattern;

// Each loop takes a pattern that starts on a word, and a whole number of blocks at any address.
struct PatternLoops {
  static constexpr std::size_t block_bytes = 256;

  std::string_view name;
  void (*fill)(const Pattern& pattern, std::span<std::byte> blocks);
  // Gives the position of the first block that differs, or the size if none does.
  std::size_t (*find_wrong_block)(const Pattern& pattern, std::span<const std::byte> blocks);
  std::uint64_t (*count_differences)(const Pattern& pattern, std::span<const std::byte> blocks);
};

// Those that this processor can run, the fastest first.
std::span<const PatternLoops> usable_pattern_loops();

inline const PatternLoops& fastest_pattern_loops() {
  return usable_pattern_loops().front();
}

}  // namespace pairqual
