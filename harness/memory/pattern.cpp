#include "harness/memory/pattern.hpp"

#include <algorithm>

namespace pairqual {
namespace {

// The part of some memory that the vector loops take. The rest is gone over byte by byte.
struct Blocks {
  Blocks(const Pattern& whole, std::size_t whole_size)
      : begin{std::min<std::size_t>((8 - whole.offset % 8) % 8, whole_size)},
        size{(whole_size - begin) / PatternLoops::block_bytes * PatternLoops::block_bytes},
        end{begin + size},
        pattern{whole.from(static_cast<std::int64_t>(begin))} {}

  std::size_t begin;
  std::size_t size;
  std::size_t end;
  Pattern pattern;
};

}  // namespace

std::byte Pattern::byte_at(std::uint64_t position) const {
  const Pattern there{seed, offset + position, mask};
  return static_cast<std::byte>(there.word() >> there.offset % 8 * 8);
}

void Pattern::fill(std::span<std::byte> memory, const PatternLoops& loops) const {
  const Blocks blocks{*this, memory.size()};
  for (std::size_t at = 0; at < blocks.begin; ++at) memory[at] = byte_at(at);
  loops.fill(blocks.pattern, memory.subspan(blocks.begin, blocks.size));
  for (std::size_t at = blocks.end; at < memory.size(); ++at) memory[at] = byte_at(at);
}

std::optional<std::uint64_t> Pattern::first_difference(std::span<const std::byte> memory,
                                                       const PatternLoops& loops) const {
  const Blocks blocks{*this, memory.size()};
  for (std::size_t at = 0; at < blocks.begin; ++at) {
    if (memory[at] != byte_at(at)) return at;
  }
  const std::size_t right =
      loops.find_wrong_block(blocks.pattern, memory.subspan(blocks.begin, blocks.size));
  for (std::size_t at = blocks.begin + right; at < memory.size(); ++at) {
    if (memory[at] != byte_at(at)) return at;
  }
  return std::nullopt;
}

std::uint64_t Pattern::count_differences(std::span<const std::byte> memory,
                                         const PatternLoops& loops) const {
  const Blocks blocks{*this, memory.size()};
  std::uint64_t count =
      loops.count_differences(blocks.pattern, memory.subspan(blocks.begin, blocks.size));
  for (std::size_t at = 0; at < blocks.begin; ++at) count += memory[at] != byte_at(at) ? 1 : 0;
  for (std::size_t at = blocks.end; at < memory.size(); ++at) {
    count += memory[at] != byte_at(at) ? 1 : 0;
  }
  return count;
}

}  // namespace pairqual
