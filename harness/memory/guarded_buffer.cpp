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

// A copy of the bytes around a buffer's first wrong one.
struct Excerpt {
  static constexpr std::int64_t lead_bytes = 8;
  static constexpr std::int64_t max_bytes = 32;

  std::int64_t position = 0;  // in the buffer's data
  std::vector<std::byte> bytes;

  [[nodiscard]] std::span<const std::byte> from(std::int64_t at) const {
    return std::span{bytes}.subspan(static_cast<std::size_t>(at - position));
  }
};

// A word's low bytes repeat every few KiB, so a chunk in the wrong place may begin with bytes that
// are right by chance. They are taken as part of it, so that the offset is the chunk's own.
void widen_to_its_word(const Excerpt& found, const Pattern& expected, Mismatch& mismatch) {
  std::int64_t& first = mismatch.first_offset_bytes;
  std::int64_t& belongs_at = *mismatch.belongs_at_offset_bytes;
  if ((belongs_at - first) % 8 != 0) return;
  while (first > found.position && expected.from(first).offset % 8 != 0 &&
         found.from(first - 1).front() == expected.from(belongs_at - 1).byte_at(0)) {
    --first;
    --belongs_at;
  }
}

void classify(const Excerpt& found, const Pattern& start, const Pattern& expected,
              Mismatch& mismatch) {
  const auto first = static_cast<std::uint64_t>(mismatch.first_offset_bytes);
  const auto wrong = found.from(mismatch.first_offset_bytes);
  std::size_t wrong_bytes = 0;
  std::size_t untouched = 0;
  std::size_t wrong_bits = 0;
  for (std::size_t at = 0; at < wrong.size(); ++at) {
    const std::byte difference = wrong[at] ^ expected.byte_at(first + at);
    if (difference == std::byte{0}) continue;
    ++wrong_bytes;
    untouched += wrong[at] == start.byte_at(first + at) ? 1 : 0;
    wrong_bits += std::popcount(std::to_integer<unsigned>(difference));
  }
  if (untouched == wrong_bytes) {
    mismatch.kind = MismatchKind::untouched;
  } else if (!identify_pattern(wrong, expected, mismatch)) {
    mismatch.kind = wrong_bits <= 2 * wrong_bytes ? MismatchKind::flipped : MismatchKind::corrupt;
  } else if (mismatch.kind == MismatchKind::misplaced) {
    widen_to_its_word(found, expected, mismatch);
  }
}

void add_sample(const Excerpt& found, const Pattern& expected, Mismatch& mismatch) {
  const auto actual = found.from(mismatch.first_offset_bytes);
  std::vector<std::byte> wanted(std::min<std::size_t>(16, actual.size()));
  expected.from(mismatch.first_offset_bytes).fill(wanted);
  mismatch.expected_hex = to_hex(wanted);
  mismatch.actual_hex = to_hex(actual.first(wanted.size()));
}

// A buffer's data or one of its guards, with what belongs there as seen from the data's start.
struct Stretch {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  Pattern pattern;
};

// The data comes first.
std::array<Stretch, 3> stretches_of(const GuardedBuffer& buffer, const Pattern& data) {
  const Pattern guards = buffer.start.masked(buffer.guard_mask);
  const std::int64_t size = signed_size(buffer.bytes);
  return {{{0, size, data},
           {-signed_size(guard_bytes), 0, guards},
           {size, size + signed_size(guard_bytes), guards}}};
}

// Calls `work` with the position and size of each slice until it fails, and `working` after each.
template <class Work>
Result<> in_slices(const Stretch& stretch, const StillWorking& working, Work work) {
  constexpr std::int64_t slice = 2_MiB;
  for (std::int64_t at = stretch.begin; at < stretch.end; at += slice) {
    Result<> done = work(at, static_cast<std::uint64_t>(std::min(slice, stretch.end - at)));
    if (!done.ok()) return done;
    working();
  }
  return {};
}

// The same, with what each slice holds.
template <class Look>
Result<> read_slices(const GuardedBuffer& buffer, const Stretch& stretch,
                     const StillWorking& working, Look look) {
  return in_slices(stretch, working, [&](std::int64_t at, std::uint64_t size) -> Result<> {
    const auto held = buffer.memory->read(buffer.address + at, size);
    if (!held.ok()) return held.error();
    look(at, *held);
    return {};
  });
}

// The excerpt is of the same reading that found the wrong byte, since the next may differ.
Result<std::optional<Mismatch>> compare(const GuardedBuffer& buffer, const Stretch& stretch,
                                        const StillWorking& working, Excerpt& excerpt) {
  std::optional<Mismatch> found;
  const Result<> read =
      read_slices(buffer, stretch, working, [&](std::int64_t at, std::span<const std::byte> held) {
        const Pattern here = stretch.pattern.from(at);
        const auto first = here.first_difference(held);
        if (first && !found) {
          found = Mismatch{.kind = MismatchKind::overrun,
                           .first_offset_bytes = at + signed_size(*first)};
          excerpt.position = std::max(at, found->first_offset_bytes - Excerpt::lead_bytes);
        }
        if (!found) return;
        if (first) found->wrong_bytes += here.count_differences(held);
        const std::int64_t end =
            std::min(at + signed_size(held.size()), found->first_offset_bytes + Excerpt::max_bytes);
        for (std::int64_t next = std::max(at, excerpt.position); next < end; ++next)
          excerpt.bytes.push_back(held[next - at]);
      });
  if (!read.ok()) return read.error();
  return found;
}

// `before` is what data held until the transfer, and null for a guard.
Result<std::optional<Mismatch>> check_stretch(const GuardedBuffer& buffer, const Stretch& stretch,
                                              const Pattern* before, const StillWorking& working) {
  Excerpt excerpt;
  Result<std::optional<Mismatch>> compared = compare(buffer, stretch, working, excerpt);
  if (!compared.ok()) return compared;
  std::optional<Mismatch>& mismatch = *compared;
  if (!mismatch) return compared;
  if (before != nullptr) classify(excerpt, *before, stretch.pattern, *mismatch);
  add_sample(excerpt, stretch.pattern, *mismatch);
  return compared;
}

}  // namespace

Result<> GuardedBuffer::fill(const StillWorking& working) const {
  for (const Stretch& stretch : stretches_of(*this, start)) {
    Result<> filled = in_slices(stretch, working, [&](std::int64_t at, std::uint64_t size) {
      return memory->write(address + at, size, [&](std::span<std::byte> slice) {
        stretch.pattern.from(at).fill(slice);
      });
    });
    if (!filled.ok()) return filled;
  }
  return {};
}

Result<> GuardedBuffer::fill_from(const GuardedBuffer& input, std::uint8_t mask,
                                  const StillWorking& working) const {
  std::vector<std::byte> kept;  // a write may use the same staging as the read did
  return in_slices(
      {.end = signed_size(bytes)}, working, [&](std::int64_t at, std::uint64_t size) -> Result<> {
        const auto held = input.memory->read(input.address + at, size);
        if (!held.ok()) return held.error();
        kept.assign(held->begin(), held->end());
        return memory->write(address + at, size, [&](std::span<std::byte> slice) {
          std::ranges::transform(kept, slice.begin(),
                                 [mask](std::byte byte) { return byte ^ std::byte{mask}; });
        });
      });
}

Result<std::optional<Mismatch>> GuardedBuffer::check(const Pattern& expected,
                                                     const StillWorking& working) const {
  auto checked = check_stretch(*this, stretches_of(*this, expected).front(), &start, working);
  if (!checked.ok() || *checked) return checked;
  return check_guards();
}

Result<std::optional<Mismatch>> GuardedBuffer::check_guards() const {
  const std::array<Stretch, 3> stretches = stretches_of(*this, start);
  auto checked = check_stretch(*this, stretches[1], nullptr, [] {});
  if (!checked.ok() || *checked) return checked;
  return check_stretch(*this, stretches[2], nullptr, [] {});
}

Result<> GuardedBuffer::fill_part(std::uint64_t offset, std::uint64_t size,
                                  const Pattern& data) const {
  const Pattern there = data.from(signed_size(offset));
  return memory->write(address + offset, size,
                       [&](std::span<std::byte> part) { there.fill(part); });
}

Result<std::optional<Mismatch>> GuardedBuffer::check_part(std::uint64_t offset, std::uint64_t size,
                                                          const Pattern& before,
                                                          const Pattern& expected) const {
  return check_stretch(*this, {signed_size(offset), signed_size(offset + size), expected}, &before,
                       [] {});
}

Result<std::uint64_t> GuardedBuffer::count_right_bytes(const Pattern& expected,
                                                       const StillWorking& working) const {
  std::uint64_t right = 0;
  const Result<> read = read_slices(*this, {.end = signed_size(bytes)}, working,
                                    [&](std::int64_t at, std::span<const std::byte> held) {
                                      right +=
                                          held.size() - expected.from(at).count_differences(held);
                                    });
  if (!read.ok()) return read.error();
  return right;
}

Result<std::uint64_t> GuardedBuffer::count_changed_samples() const {
  // One sample in 32 KiB of a 256 MiB transfer: anything faster than 16 kB/s shows within 2 s. On a
  // card each sample is a copy, so there it is one in 1 MiB.
  const std::uint64_t max_samples = memory->kind() == MemoryKind::host ? 8192 : 256;
  const std::uint64_t spacing = std::max<std::uint64_t>(256, bytes / max_samples);
  std::uint64_t changed = 0;
  for (std::uint64_t at = 0; at < bytes; at += spacing) {
    const auto sample = memory->read(address + at, 1);
    if (!sample.ok()) return sample.error();
    changed += sample->front() != start.byte_at(at) ? 1 : 0;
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
