#include "base/units.hpp"

#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

TEST(Percent, OnlyNoneIsZeroAndOnlyAllIsAHundred) {
  EXPECT_EQ(format_percent(0), "0%");
  EXPECT_EQ(format_percent(0.0013), "0.13%");
  EXPECT_EQ(format_percent(0.052), "5.2%");
  EXPECT_EQ(format_percent(0.658), "66%");
  EXPECT_EQ(format_percent(0.9987), "99.9%");
  EXPECT_EQ(format_percent(-0.99997), "-99.997%");
  EXPECT_EQ(format_percent(1), "100%");
}

TEST(Sizes, EverySuffixIsBinaryInEitherCase) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("64k"), 65536);
  EXPECT_EQ(parse_size("300M"), 314572800);
  EXPECT_EQ(parse_size("300mb"), 314572800);
  EXPECT_EQ(parse_size("1.5 GiB"), 1610612736);
  EXPECT_EQ(parse_size("5G"), 5368709120);
}

TEST(Sizes, RefusesWhatIsNotAWholeSize) {
  for (const char* text : {"", "K", "-1", "1.5", "1e3", "12Q", "1,024", "1..2K", "99999999T"}) {
    EXPECT_THROW(parse_size(text), InputError) << text;
  }
}

TEST(Sizes, PrintInTheLargestUnit) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(257_MiB), "257 MiB");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
}

TEST(Durations, TakeAUnitOrAreSeconds) {
  EXPECT_EQ(parse_duration("0"), Seconds{0});
  EXPECT_EQ(parse_duration("500ms"), Seconds{0.5});
  EXPECT_EQ(parse_duration("1.5m"), Seconds{90});
  EXPECT_EQ(parse_duration("2H"), Seconds{7200});
  for (const char* text : {"", "s", "-2s", "soon", "3w", "999999999d"}) {
    EXPECT_THROW(parse_duration(text), InputError) << text;
  }
}

TEST(Times, SurviveARoundTrip) {
  Random random{1};
  for (int trial = 0; trial < 1000; ++trial) {
    const Timestamp time{std::chrono::microseconds{random.below(4'000'000'000'000'000)}};
    EXPECT_EQ(parse_time(format_time(time)), time);
    // A seventh decimal is dropped, and takes the text through the general parser.
    EXPECT_EQ(parse_time(format_time(time).insert(26, "9")), time);
  }
}

TEST(Times, HonourOffsetsAndRefuseImpossibleDates) {
  EXPECT_EQ(format_time(parse_time("2026-11-09T08:28:00.5+05:00").value()),
            "2026-11-09T03:28:00.500000Z");
  EXPECT_EQ(parse_time("2016-12-31t23:59:60z").value(), parse_time("2016-12-31 23:30:00-00:30"));
  for (const char* text : {"2026-02-30T00:00:00Z", "2026-11-09T24:00:00Z", "2026-11-09T03:28:00",
                           "2026-11-09T03:28:00.Z", "2026-11-09T03:28:00.12", "yesterday",
                           "2026-02-30T00:00:00.000000Z", "2026-11-09T03:28:0x.000000Z",
                           "2026-11-09T03:28:00+24:00"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Text, OrdersNumbersByValue) {
  EXPECT_TRUE(natural_less("mlx5_2", "mlx5_10"));
  EXPECT_FALSE(natural_less("mlx5_10", "mlx5_2"));
  EXPECT_TRUE(natural_less("mlx5", "mlx5_0"));
  EXPECT_NE(natural_less("a01", "a1"), natural_less("a1", "a01"));
}

TEST(Text, EachByteThatIsNotUtf8IsReplaced) {
  EXPECT_EQ(valid_utf8("µs 𝄞"), "µs 𝄞");
  EXPECT_EQ(valid_utf8("\xffµ\xc0\xbc-\xe2\x82"), "\uFFFDµ\uFFFD\uFFFD-\uFFFD\uFFFD");
}

TEST(Text, StaysTextInShellsAndTerminals) {
  EXPECT_EQ(shell_word("node1/mlx5_0:2"), "node1/mlx5_0:2");
  EXPECT_EQ(shell_word("a b;$(c)'d"), "'a b;$(c)'\\''d'");
  EXPECT_EQ(printable("a\x1b[2J\xc2\x9b\n"), "a\\x1b[2J\\x9b\n");
}

}  // namespace
}  // namespace pairqual
