// The pattern's vector loops.
#include <array>
#include <bit>
#include <cstring>

#include "harness/memory/pattern.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

// The templates are always inlined, so that each is compiled for the instructions of its caller.
// Vectors go by reference, since the way to pass one by value depends on those instructions.
namespace pairqual {
namespace {

static_assert(std::endian::native == std::endian::little,
              "both ends must lay a word out in the same way");

constexpr std::size_t block_bytes = PatternLoops::block_bytes;
constexpr std::size_t cache_line_bytes = 64;
// A processor's own prefetching stops at each page's end.
constexpr std::size_t prefetch_distance = 2048;

// SSE2 on x86-64 and NEON on aarch64, which every such machine has.
using TwoWords = std::uint64_t __attribute__((vector_size(16)));

template <class Words>
class WordStream {
 public:
  static constexpr std::size_t lanes = sizeof(Words) / sizeof(std::uint64_t);

  [[gnu::always_inline]] explicit WordStream(const Pattern& pattern) : mask_{pattern.wide_mask()} {
    const std::uint64_t first = pattern.masked(0).word();
    for (std::size_t lane = 0; lane < lanes; ++lane) words_[lane] = first + lane * Pattern::stride;
  }

  [[gnu::always_inline]] void next(Words& into) {
    into = words_ ^ mask_;
    words_ += lanes * Pattern::stride;
  }

  // The bits in which memory differs from the next words.
  [[gnu::always_inline]] void compare_next(const std::byte* memory, Words& difference) {
    Words found;
    std::memcpy(&found, memory, sizeof found);
    next(difference);
    difference ^= found;
  }

 private:
  Words words_{};
  std::uint64_t mask_;
};

template <class Words>
[[gnu::always_inline]] inline void fill(const Pattern& pattern, std::span<std::byte> blocks) {
  WordStream<Words> stream{pattern};
  std::byte* const end = blocks.data() + blocks.size();
#pragma GCC unroll 4
  for (std::byte* at = blocks.data(); at != end; at += sizeof(Words)) {
    Words words;
    stream.next(words);
    std::memcpy(at, &words, sizeof words);
  }
}

template <class Words>
[[gnu::always_inline]] inline std::size_t find_wrong_block(const Pattern& pattern,
                                                           std::span<const std::byte> blocks) {
  WordStream<Words> stream{pattern};
  const std::byte* const data = blocks.data();
  const std::size_t size = blocks.size();
  for (std::size_t at = 0; at < size; at += block_bytes) {
    const std::byte* const ahead =
        data + (at + prefetch_distance < size ? at + prefetch_distance : at);
    Words in_block{};
#pragma GCC unroll 16
    for (std::size_t inner = 0; inner < block_bytes; inner += sizeof(Words)) {
      if (inner % cache_line_bytes == 0) __builtin_prefetch(ahead + inner);
      Words difference;
      stream.compare_next(data + at + inner, difference);
      in_block |= difference;
    }
    std::uint64_t in_any_lane = 0;
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < stream.lanes; ++lane) in_any_lane |= in_block[lane];
    if (in_any_lane != 0) return at;
  }
  return size;
}

template <class Words>
[[gnu::always_inline]] inline std::uint64_t count_differences(const Pattern& pattern,
                                                              std::span<const std::byte> blocks) {
  constexpr std::uint64_t low_bits = 0x0101010101010101;
  WordStream<Words> stream{pattern};
  const std::byte* const data = blocks.data();
  std::uint64_t count = 0;
  for (std::size_t at = 0; at < blocks.size(); at += block_bytes) {
    Words tallies{};  // one in each byte
    for (std::size_t inner = 0; inner < block_bytes; inner += sizeof(Words)) {
      Words difference;
      stream.compare_next(data + at + inner, difference);
      difference |= difference >> 4U;
      difference |= difference >> 2U;
      difference |= difference >> 1U;
      tallies += difference & low_bits;
    }
    // The product's top byte is the sum of a lane's eight tallies.
    static_assert(block_bytes / WordStream<Words>::lanes < 256);
    for (std::size_t lane = 0; lane < stream.lanes; ++lane)
      count += tallies[lane] * low_bits >> 56U;
  }
  return count;
}

constexpr PatternLoops two_word_loops(std::string_view name) {
  return {name, fill<TwoWords>, find_wrong_block<TwoWords>, count_differences<TwoWords>};
}

#ifdef __x86_64__

// Memory is the limit from this width on, so AVX-512 would add nothing.
using FourWords = std::uint64_t __attribute__((vector_size(32)));

// An ordinary store first reads its cache line from memory, and a streaming one does not. That pays
// once the data would not stay in the core's cache anyway.
constexpr std::size_t least_streamed_bytes = std::size_t{1} << 20U;

[[gnu::target("avx2")]] void fill_avx2(const Pattern& pattern, std::span<std::byte> blocks) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(blocks.data()) % sizeof(FourWords) == 0;
  if (!aligned || blocks.size() < least_streamed_bytes) return fill<FourWords>(pattern, blocks);
  WordStream<FourWords> stream{pattern};
  std::byte* const end = blocks.data() + blocks.size();
#pragma GCC unroll 4
  for (std::byte* at = blocks.data(); at != end; at += sizeof(FourWords)) {
    FourWords words;
    stream.next(words);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(at), reinterpret_cast<__m256i>(words));
  }
  _mm_sfence();  // or a device that is told of the data next might not see it yet
}

[[gnu::target("avx2")]] std::size_t find_wrong_block_avx2(const Pattern& pattern,
                                                          std::span<const std::byte> blocks) {
  return find_wrong_block<FourWords>(pattern, blocks);
}

[[gnu::target("avx2")]] std::uint64_t count_differences_avx2(const Pattern& pattern,
                                                             std::span<const std::byte> blocks) {
  return count_differences<FourWords>(pattern, blocks);
}

#endif

}  // namespace

std::span<const PatternLoops> usable_pattern_loops() {
#if defined(__x86_64__)
  static constexpr std::array all{
      PatternLoops{"avx2", fill_avx2, find_wrong_block_avx2, count_differences_avx2},
      two_word_loops("sse2")};
  return std::span{all}.subspan(__builtin_cpu_supports("avx2") ? 0 : 1);
#elif defined(__ARM_NEON)
  static constexpr std::array all{two_word_loops("neon")};
  return all;
#else
  static constexpr std::array all{two_word_loops("portable")};
  return all;
#endif
}

}  // namespace pairqual
