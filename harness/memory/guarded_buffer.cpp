#include "harness/memory/guarded_buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.hpp"
#include "cases/case.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t inverse_of(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int round = 0; round < 5; ++round) inverse *= 2 - odd * inverse;  // Newton's method
  return inverse;
}
static_assert(Pattern::stride * inverse_of(Pattern::stride) == 1);

// No case uses this much of the pattern. A word of another seed decodes below it once in 2^24.
constexpr std::uint64_t plausible_words = std::uint64_t{1} << 40U;

std::int64_t signed_size(std::uint64_t size) {
  return static_cast<std::int64_t>(size);
}

// Looks for two pattern words in a row at the start of the wrong bytes, at any alignment.
bool identify_pattern(std::span<const std::byte> wrong, const Pattern& expected,
                      Mismatch& mismatch) {
  for (std::size_t skip = 0; skip < 8 && skip + 16 <= wrong.size(); ++skip) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), &wrong[skip], sizeof words);
    for (std::uint64_t& word : words) word ^= expected.wide_mask();
    if (words[1] - words[0] != Pattern::stride) continue;
    const std::uint64_t index = (words[0] - expected.seed) * inverse_of(Pattern::stride);
    const std::int64_t belongs_at = signed_size(index * 8 - skip - expected.offset);
    if (index >= plausible_words) {
      mismatch.kind = MismatchKind::stale;
    } else if (belongs_at != mismatch.first_offset_bytes) {
      mismatch.kind = MismatchKind::misplaced;
      mismatch.belongs_at_offset_bytes = belongs_at;
    } else {
      continue;  // these words are right: the damage ended before them
    }
    return true;
  }
  return false;
}

// A word's low bytes repeat every few KiB, so a chunk in the wrong place may begin with bytes that
// are right by chance. They are taken as part of it, so that the offset is the chunk's own.
void widen_to_its_word(const GuardedBuffer& buffer, const Pattern& expected, Mismatch& mismatch) {
  std::int64_t& first = mismatch.first_offset_bytes;
  std::int64_t& belongs_at = *mismatch.belongs_at_offset_bytes;
  if ((belongs_at - first) % 8 != 0) return;
  while (first > 0 && expected.from(first).offset % 8 != 0 &&
         buffer.data[first - 1] == expected.from(belongs_at - 1).byte_at(0)) {
    --first;
    --belongs_at;
  }
}

void classify(const GuardedBuffer& buffer, const Pattern& expected, Mismatch& mismatch) {
  const auto first = static_cast<std::uint64_t>(mismatch.first_offset_bytes);
  const auto wrong =
      buffer.data.subspan(first, std::min<std::uint64_t>(32, buffer.data.size() - first));
  std::size_t wrong_bytes = 0;
  std::size_t untouched = 0;
  std::size_t wrong_bits = 0;
  for (std::size_t at = 0; at < wrong.size(); ++at) {
    const std::byte difference = wrong[at] ^ expected.byte_at(first + at);
    if (difference == std::byte{0}) continue;
    ++wrong_bytes;
    untouched += wrong[at] == buffer.start.byte_at(first + at) ? 1 : 0;
    wrong_bits += std::popcount(std::to_integer<unsigned>(difference));
  }
  if (untouched == wrong_bytes) {
    mismatch.kind = MismatchKind::untouched;
  } else if (!identify_pattern(wrong, expected, mismatch)) {
    mismatch.kind = wrong_bits <= 2 * wrong_bytes ? MismatchKind::flipped : MismatchKind::corrupt;
  } else if (mismatch.kind == MismatchKind::misplaced) {
    widen_to_its_word(buffer, expected, mismatch);
  }
}

// Shows the bytes from the mismatch's first offset on, up to `end`.
Mismatch with_sample(Mismatch mismatch, const GuardedBuffer& buffer, const Pattern& expected,
                     std::int64_t end) {
  const std::int64_t first = mismatch.first_offset_bytes;
  std::vector<std::byte> wanted(std::min<std::size_t>(16, end - first));
  expected.from(first).fill(wanted);
  mismatch.expected_hex = to_hex(wanted);
  mismatch.actual_hex = to_hex({buffer.data.data() + first, wanted.size()});
  return mismatch;
}

// `memory` starts `position` bytes into the buffer's data, and `expected` starts with `memory`.
std::optional<Mismatch> compare(std::span<const std::byte> memory, std::int64_t position,
                                const Pattern& expected, const StillWorking& working) {
  std::optional<Mismatch> found;
  in_slices(memory.size(), working, [&](std::uint64_t at, std::uint64_t size) {
    const Pattern here = expected.from(signed_size(at));
    const auto first = here.first_difference(memory.subspan(at, size));
    if (!first) return;
    if (!found) {
      found = Mismatch{.kind = MismatchKind::overrun,
                       .first_offset_bytes = position + signed_size(at + *first)};
    }
    found->wrong_bytes += here.count_differences(memory.subspan(at, size));
  });
  return found;
}

std::array<std::int64_t, 2> guard_positions(const GuardedBuffer& buffer) {
  return {-signed_size(guard_bytes), signed_size(buffer.data.size())};
}

}  // namespace

void in_slices(std::uint64_t bytes, const StillWorking& working,
               const std::function<void(std::uint64_t, std::uint64_t)>& work) {
  constexpr std::uint64_t slice = 2_MiB;
  for (std::uint64_t at = 0; at < bytes; at += slice) {
    work(at, std::min(slice, bytes - at));
    working();
  }
}

void GuardedBuffer::fill(const StillWorking& working) const {
  for (const std::int64_t position : guard_positions(*this)) {
    start.masked(guard_mask).from(position).fill({data.data() + position, guard_bytes});
  }
  in_slices(data.size(), working, [&](std::uint64_t at, std::uint64_t size) {
    start.from(signed_size(at)).fill(data.subspan(at, size));
  });
}

std::optional<Mismatch> GuardedBuffer::check(const Pattern& expected,
                                             const StillWorking& working) const {
  if (std::optional<Mismatch> mismatch = compare(data, 0, expected, working)) {
    classify(*this, expected, *mismatch);
    return with_sample(*mismatch, *this, expected, signed_size(data.size()));
  }
  const Pattern guards = start.masked(guard_mask);
  for (const std::int64_t position : guard_positions(*this)) {
    if (auto overrun = compare({data.data() + position, guard_bytes}, position,
                               guards.from(position), working)) {
      return with_sample(*overrun, *this, guards, position + signed_size(guard_bytes));
    }
  }
  return std::nullopt;
}

std::uint64_t GuardedBuffer::count_right_bytes(const Pattern& expected,
                                               const StillWorking& working) const {
  std::uint64_t right = 0;
  in_slices(data.size(), working, [&](std::uint64_t at, std::uint64_t size) {
    right += size - expected.from(signed_size(at)).count_differences(data.subspan(at, size));
  });
  return right;
}

std::uint64_t GuardedBuffer::count_changed_samples() const {
  // One sample in 32 KiB of a 256 MiB transfer: anything faster than 16 kB/s shows within 2 s.
  constexpr std::uint64_t max_samples = 8192;
  const std::uint64_t spacing = std::max<std::uint64_t>(256, data.size() / max_samples);
  std::uint64_t changed = 0;
  for (std::uint64_t at = 0; at < data.size(); at += spacing) {
    changed += data[at] != start.byte_at(at) ? 1 : 0;
  }
  return changed;
}

std::string describe(const Mismatch& mismatch) {
  const std::size_t digits = 2 * std::min<std::uint64_t>(mismatch.wrong_bytes, 4);
  std::string kind{name_of(mismatch.kind)};
  if (mismatch.belongs_at_offset_bytes) {
    kind += fmt::format(": it belongs at {}", *mismatch.belongs_at_offset_bytes);
  }
  return fmt::format("{} from offset {} ({}): expected {}, found {}",
                     count_of(mismatch.wrong_bytes, "wrong byte"), mismatch.first_offset_bytes,
                     kind, mismatch.expected_hex.substr(0, digits),
                     mismatch.actual_hex.substr(0, digits));
}

}  // namespace pairqual
