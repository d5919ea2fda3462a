// Holds each set of vector loops that this processor can run to the pattern's definition, so that
// hosts of different kinds agree on every byte. It needs no library, so that scripts/cross-build
// can run it on aarch64 too.
#include <cstdio>
#include <random>
#include <vector>

#include "harness/memory/pattern.hpp"

namespace {

using pairqual::Pattern;
using pairqual::PatternLoops;

// Written out here, and not taken from the code under test.
std::byte defined_byte(const Pattern& pattern, std::uint64_t position) {
  const std::uint64_t at = pattern.offset + position;
  const std::uint64_t word = pattern.seed + at / 8 * 0x9e3779b97f4a7c15;
  return static_cast<std::byte>((word >> at % 8 * 8) ^ pattern.mask);
}

// Gives what went wrong, or nothing. The data begins `lead` bytes past a cache line's start.
const char* try_once(const PatternLoops& loops, const Pattern& pattern, std::size_t size,
                     std::size_t lead, std::mt19937_64& random) {
  std::vector<std::byte> memory(size + 256);
  const std::size_t begin = 64 - reinterpret_cast<std::uintptr_t>(memory.data()) % 64 + lead;
  std::vector<std::byte> expected = memory;
  for (std::size_t at = 0; at < size; ++at) expected[begin + at] = defined_byte(pattern, at);
  const auto data = std::span{memory}.subspan(begin, size);
  pattern.fill(data, loops);
  if (memory != expected) return "fill wrote other bytes";
  if (pattern.first_difference(data, loops)) return "right data was taken for wrong";
  if (pattern.masked(static_cast<std::uint8_t>(~pattern.mask)).count_differences(data, loops) !=
      size)
    return "the complement was not wrong in every byte";

  std::optional<std::uint64_t> first;
  std::uint64_t count = 0;
  for (std::size_t at = random() % (size + 1); at < size; at += 1 + random() % size) {
    data[at] ^= std::byte{1} << random() % 8;
    first = first.value_or(at);
    ++count;
  }
  if (pattern.first_difference(data, loops) != first) return "the first wrong byte was missed";
  return pattern.count_differences(data, loops) == count ? nullptr : "wrong bytes were miscounted";
}

const char* try_every_bit(const PatternLoops& loops) {
  const Pattern pattern{.seed = 7, .offset = 5};
  std::vector<std::byte> memory(2 * PatternLoops::block_bytes + 20);
  pattern.fill(memory, loops);
  for (std::size_t bit = 0; bit < 8 * memory.size(); ++bit) {
    memory[bit / 8] ^= std::byte{1} << bit % 8;
    if (pattern.first_difference(memory, loops) != bit / 8 ||
        pattern.count_differences(memory, loops) != 1) {
      return "one flipped bit was missed";
    }
    memory[bit / 8] ^= std::byte{1} << bit % 8;
  }
  return nullptr;
}

const char* try_loops(const PatternLoops& loops) {
  std::mt19937_64 random{1};
  for (int round = 0; round < 1000; ++round) {
    const std::uint64_t shift = 1 + random() % 63;
    const Pattern pattern{random(), random() >> shift, static_cast<std::uint8_t>(random())};
    const std::size_t size = random() % (round % 4 == 0 ? 40 : 5000);
    if (const char* wrong = try_once(loops, pattern, size, random() % 64, random)) return wrong;
  }
  // A large fill takes other stores, if its first whole word is aligned.
  constexpr std::size_t large = (std::size_t{1} << 20U) + 1001;
  for (const std::size_t lead : {0, 8, 61}) {
    const Pattern pattern{random(), 4096 + lead, 0xff};
    if (const char* wrong = try_once(loops, pattern, large, lead, random)) return wrong;
  }
  return try_every_bit(loops);
}

}  // namespace

int main() {
  int failures = 0;
  for (const PatternLoops& loops : pairqual::usable_pattern_loops()) {
    const char* const wrong = try_loops(loops);
    std::printf("%.*s: %s\n", static_cast<int>(loops.name.size()), loops.name.data(),
                wrong == nullptr ? "agrees with the pattern's definition" : wrong);
    failures += wrong == nullptr ? 0 : 1;
  }
  return failures;
}
