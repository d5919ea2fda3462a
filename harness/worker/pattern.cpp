#include "harness/worker/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace pairqual {
namespace {

static_assert(std::endian::native == std::endian::little,
              "both ends must lay a word out in the same way");

// Two words at a time: SSE2 on x86-64 and NEON on aarch64, which every such machine has.
using Words = std::uint64_t __attribute__((vector_size(16)));
constexpr std::size_t block_bytes = 1024;

// The pattern's words from one that `pattern` starts on.
class WordStream {
 public:
  explicit WordStream(const Pattern& pattern) : mask_{pattern.wide_mask()} {
    const std::uint64_t first = pattern.masked(0).word();
    words_ = Words{first, first + Pattern::stride};
  }

  Words next() {
    const Words masked = words_ ^ mask_;
    words_ += 2 * Pattern::stride;
    return masked;
  }

 private:
  Words words_{};
  std::uint64_t mask_;
};

std::size_t bytes_before_a_word(const Pattern& pattern, std::size_t size) {
  return std::min<std::size_t>((8 - pattern.offset % 8) % 8, size);
}

Words load(const std::byte* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}

std::uint64_t nonzero_bytes(std::uint64_t word) {
  word |= word >> 4U;
  word |= word >> 2U;
  word |= word >> 1U;
  constexpr std::uint64_t low_bits = 0x0101010101010101;
  return (word & low_bits) * low_bits >> 56U;
}

}  // namespace

std::byte Pattern::byte_at(std::uint64_t position) const {
  const Pattern there{seed, offset + position, mask};
  return static_cast<std::byte>(there.word() >> there.offset % 8 * 8);
}

void Pattern::fill(std::span<std::byte> memory) const {
  std::byte* const data = memory.data();
  const std::size_t size = memory.size();
  std::size_t at = 0;
  for (const std::size_t head = bytes_before_a_word(*this, size); at < head; ++at) {
    data[at] = byte_at(at);
  }
  WordStream stream{{seed, offset + at, mask}};
#pragma GCC unroll 4
  for (; at + sizeof(Words) <= size; at += sizeof(Words)) {
    const Words words = stream.next();
    std::memcpy(data + at, &words, sizeof words);
  }
  for (; at < size; ++at) data[at] = byte_at(at);
}

std::optional<std::uint64_t> Pattern::first_difference(std::span<const std::byte> memory) const {
  const std::byte* const data = memory.data();
  std::size_t at = 0;
  for (const std::size_t head = bytes_before_a_word(*this, memory.size()); at < head; ++at) {
    if (data[at] != byte_at(at)) return at;
  }
  // Whole blocks are compared with no branch. The first that differs is gone over byte by byte.
  WordStream stream{{seed, offset + at, mask}};
  for (; at + block_bytes <= memory.size(); at += block_bytes) {
    Words difference{};
#pragma GCC unroll 4
    for (std::size_t inner = 0; inner < block_bytes; inner += sizeof(Words)) {
      difference |= load(data + at + inner) ^ stream.next();
    }
    if ((difference[0] | difference[1]) != 0) break;
  }
  for (; at < memory.size(); ++at) {
    if (data[at] != byte_at(at)) return at;
  }
  return std::nullopt;
}

std::uint64_t Pattern::count_differences(std::span<const std::byte> memory) const {
  const std::byte* const data = memory.data();
  const std::size_t size = memory.size();
  std::uint64_t count = 0;
  std::size_t at = 0;
  for (const std::size_t head = bytes_before_a_word(*this, size); at < head; ++at) {
    count += data[at] != byte_at(at) ? 1 : 0;
  }
  WordStream stream{{seed, offset + at, mask}};
  for (; at + sizeof(Words) <= size; at += sizeof(Words)) {
    const Words difference = load(data + at) ^ stream.next();
    count += nonzero_bytes(difference[0]) + nonzero_bytes(difference[1]);
  }
  for (; at < size; ++at) count += data[at] != byte_at(at) ? 1 : 0;
  return count;
}

}  // namespace pairqual
