// Seeded properties of the pattern, and of what a buffer's check makes of each kind of damage.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.hpp"
#include "cases/case.hpp"
#include "harness/memory/guarded_buffer.hpp"

namespace pairqual {
namespace {

constexpr std::uint64_t rounds = 300;

void nothing() {}

TEST(Pattern, DoesNotRepeatWhereAnAddressWouldBeCutShort) {
  const Pattern pattern{.seed = 3};
  for (unsigned bit = 3; bit < 48; ++bit) {
    EXPECT_NE(pattern.word(), pattern.from(std::int64_t{1} << bit).word()) << bit;
  }
}

// A destination at any alignment, before its transfer.
struct Destination {
  Destination(Random& random, std::size_t size)
      : sent{.seed = random.next(), .offset = guard_bytes + 8 * random.below(1_GiB)},
        memory(size + 2 * guard_bytes + 16),
        data{std::span{memory}.subspan(guard_bytes + random.below(16), size)},
        buffer{.address = host_block(data).address,
               .bytes = size,
               .start = sent.masked(poison_mask),
               .guard_mask = static_cast<std::uint8_t>(1 + random.below(254))} {
    EXPECT_TRUE(buffer.fill(nothing).ok());
  }

  void deliver() const { sent.fill(data); }

  Mismatch expect(MismatchKind kind, std::uint64_t offset) const {
    Mismatch found = buffer.check(sent, nothing)->value();
    EXPECT_EQ(name_of(found.kind), name_of(kind));
    EXPECT_EQ(found.first_offset_bytes, static_cast<std::int64_t>(offset));
    EXPECT_NE(found.expected_hex, found.actual_hex);
    return found;
  }

  Pattern sent;
  std::vector<std::byte> memory;
  std::span<std::byte> data;
  GuardedBuffer buffer;
};

void for_each_seed(const std::function<void(Random&)>& property) {
  for (std::uint64_t seed = 0; seed < rounds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random{seed};
    property(random);
  }
}

std::size_t any_size(Random& random) {
  return 1 + random.below(std::uint64_t{1} << random.below(15));
}

TEST(GuardedBuffer, EveryByteIsWrongBeforeItsTransferAndRightAfterIt) {
  for_each_seed([](Random& random) {
    const Destination to{random, any_size(random)};
    EXPECT_EQ(to.expect(MismatchKind::untouched, 0).wrong_bytes, to.data.size());
    EXPECT_EQ(*to.buffer.count_right_bytes(to.sent, nothing), 0);
    EXPECT_EQ(*to.buffer.count_changed_samples(), 0);
    to.deliver();
    EXPECT_FALSE(*to.buffer.check(to.sent, nothing));
    EXPECT_EQ(*to.buffer.count_right_bytes(to.sent, nothing), to.data.size());
    EXPECT_GT(*to.buffer.count_changed_samples(), 0);
  });
}

TEST(GuardedBuffer, FindsOneFlippedBit) {
  for_each_seed([](Random& random) {
    const Destination to{random, any_size(random)};
    to.deliver();
    const std::size_t at = random.below(to.data.size());
    to.data[at] ^= std::byte{1} << random.below(8);
    EXPECT_EQ(to.expect(MismatchKind::flipped, at).wrong_bytes, 1);
  });
}

TEST(GuardedBuffer, FindsAMissingLastByte) {
  for_each_seed([](Random& random) {
    const Destination to{random, any_size(random)};
    const std::size_t last = to.data.size() - 1;
    to.sent.fill(to.data.first(last));
    EXPECT_EQ(to.expect(MismatchKind::untouched, last).wrong_bytes, 1);
  });
}

TEST(GuardedBuffer, SaysWhereTwoSwappedChunksBeginAndBelong) {
  for_each_seed([](Random& random) {
    const std::size_t chunk = std::size_t{32} << random.below(10);
    const Destination to{random, 6 * chunk};
    to.deliver();
    const std::size_t first = random.below(3) * chunk;
    const std::size_t second = (3 + random.below(3)) * chunk;
    const std::span<std::byte> data = to.data;
    std::ranges::swap_ranges(data.subspan(first, chunk), data.subspan(second, chunk));
    const Mismatch found = to.expect(MismatchKind::misplaced, first);
    EXPECT_EQ(found.belongs_at_offset_bytes, second);
    EXPECT_LE(found.wrong_bytes, 2 * chunk);
    EXPECT_GT(found.wrong_bytes, chunk);
  });
}

TEST(GuardedBuffer, SaysHowFarDataIsShiftedByAnyNumberOfBytes) {
  for_each_seed([](Random& random) {
    const Destination to{random, 64 + any_size(random)};
    const std::int64_t shift =
        static_cast<std::int64_t>(1 + random.below(200)) * (random.chance(0.5) ? 1 : -1);
    to.sent.from(shift).fill(to.data);
    const Mismatch found = to.buffer.check(to.sent, nothing)->value();
    EXPECT_EQ(found.kind, MismatchKind::misplaced);
    EXPECT_EQ(found.belongs_at_offset_bytes, found.first_offset_bytes + shift);
  });
}

TEST(GuardedBuffer, TellsAnotherAttemptsDataFromNoise) {
  for_each_seed([](Random& random) {
    const Destination to{random, 64 + any_size(random)};
    to.deliver();
    const std::size_t at = random.below(to.data.size() - 32);
    const std::span<std::byte> rest = to.data.subspan(at);
    Pattern{random.next(), random.below(1_GiB)}.fill(rest);
    const auto first_wrong = [&] { return to.sent.first_difference(to.data).value(); };
    to.expect(MismatchKind::stale, first_wrong());
    for (std::byte& byte : rest) byte = static_cast<std::byte>(random.next());
    to.expect(MismatchKind::corrupt, first_wrong());
  });
}

TEST(GuardedBuffer, FindsAStrayByteAnywhereInEitherGuard) {
  for_each_seed([](Random& random) {
    const Destination to{random, any_size(random)};
    to.deliver();
    const std::uint64_t into_guard = random.below(guard_bytes);
    const auto at = static_cast<std::int64_t>(random.chance(0.5) ? to.data.size() + into_guard
                                                                 : into_guard - guard_bytes);
    // What a transfer that goes on too long would write there.
    *(to.data.data() + at) = to.sent.from(at).byte_at(0);
    EXPECT_EQ(to.expect(MismatchKind::overrun, at).wrong_bytes, 1);
  });
}

TEST(GuardedBuffer, ChecksAcrossItsSlicesAndKeepsShowingSignsOfLife) {
  Random random{5};
  const Destination to{random, 5_MiB + 3};
  to.deliver();
  for (const std::size_t at : {2_MiB - 1, 2_MiB, 5_MiB + 2}) to.data[at] ^= std::byte{4};
  int beats = 0;
  const Mismatch found = to.buffer.check(to.sent, [&] { ++beats; })->value();
  EXPECT_GE(beats, 3);
  EXPECT_EQ(found.expected_hex.size(), 32);
  EXPECT_TRUE(describe(found).starts_with("3 wrong bytes from offset 2097151 (flipped)"));
}

}  // namespace
}  // namespace pairqual
