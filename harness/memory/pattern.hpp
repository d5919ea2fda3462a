// The data that is sent. Each 8-byte word is the attempt's seed plus a multiple of its own 64-bit
// index, so any two words in a row tell where they belong and whether they are this attempt's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace pairqual {

struct Pattern;

// The pattern's inner loops, once for each set of vector instructions. All give the same bytes.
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

struct Pattern {
  // What each word adds to the one before it: 2^64 divided by the golden ratio. It is odd, so no
  // word repeats, and it keeps all 64 bits changing.
  static constexpr std::uint64_t stride = 0x9e3779b97f4a7c15;

  std::uint64_t seed = 0;
  std::uint64_t offset = 0;  // of this view's first byte within the endless pattern
  std::uint8_t mask = 0;     // XORed into every byte

  // The same pattern, seen from `bytes` further on (or back).
  [[nodiscard]] Pattern from(std::int64_t bytes) const {
    return {seed, offset + static_cast<std::uint64_t>(bytes), mask};
  }
  [[nodiscard]] Pattern masked(std::uint8_t other) const { return {seed, offset, other}; }

  // The word that holds this view's first byte.
  [[nodiscard]] std::uint64_t word() const { return (seed + offset / 8 * stride) ^ wide_mask(); }
  [[nodiscard]] std::uint64_t wide_mask() const { return mask * std::uint64_t{0x0101010101010101}; }
  [[nodiscard]] std::byte byte_at(std::uint64_t position) const;

  void fill(std::span<std::byte> memory, const PatternLoops& loops = fastest_pattern_loops()) const;
  // The position of the first byte that differs.
  [[nodiscard]] std::optional<std::uint64_t> first_difference(
      std::span<const std::byte> memory, const PatternLoops& loops = fastest_pattern_loops()) const;
  [[nodiscard]] std::uint64_t count_differences(
      std::span<const std::byte> memory, const PatternLoops& loops = fastest_pattern_loops()) const;
};

}  // namespace pairqual
