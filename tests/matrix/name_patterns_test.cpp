#include "matrix/topology/name_patterns.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/plan/device_lists.hpp"

namespace pairqual {
namespace {

// Those of the `hosts` that the list takes in.
std::string hosts_matching(const std::string& list, std::string_view hosts) {
  std::vector<std::string> found = split(hosts, ' ');
  std::erase_if(found, [&](const std::string& host) { return !host_matches(list, host); });
  return join(found, " ");
}

// The names are what `scontrol show hostnames` prints.
TEST(NamePatterns, AListMeansWhatItMeansToSlurm) {
  for (const auto& [list, names] :
       std::map<std::string, std::string>{{"gpu[01-03,20]", "gpu01 gpu02 gpu03 gpu20"},
                                          {"a[1-2]b[08-10]", "a1b08 a1b09 a1b10 a2b08 a2b09 a2b10"},
                                          {"n[8-011]", "n8 n9 n10 n11"},
                                          {"n0[8-11]", "n08 n09 n010 n011"},
                                          {"n[098-100]", "n098 n099 n100"},
                                          {"a1 b[1-2],c", "a1 b1 b2 c"},
                                          {"10.0.0.[9-10]", "10.0.0.9 10.0.0.10"}}) {
    EXPECT_EQ(names_in(list, 6), split(names, ' ')) << list;
    EXPECT_EQ(hosts_matching(list, names + " gpu1 gpu0 gpu001 gpu2 n1 n0 n98 b12 10.0.0.1"), names);
  }
}

TEST(NamePatterns, TextThatIsMoreThanAListHasNoHost) {
  for (const char* text : {"# n1", "#n2,n1", "^n1", "^ n1", "^n2,n1", "not n1", "all except n2, n1",
                           "* !n1", "n1 (old)", "n1 - n2", "n1 to n2"}) {
    EXPECT_EQ(hosts_matching(text, "n1 n2"), "") << text;
    EXPECT_EQ(names_in(text, 9), std::nullopt) << text;
  }
  EXPECT_EQ(hosts_matching("ant, bee;n1 n2,", "ant bee cat n1 n2"), "ant bee n1 n2");
}

TEST(NamePatterns, MatchingAgreesWithWritingOut) {
  Random random{1};
  const auto number = [&](std::uint64_t value) {
    return fmt::format("{:0{}}", value, 1 + random.below(3));
  };
  for (int trial = 0; trial < 150; ++trial) {
    std::string list = "n";
    for (std::uint64_t brackets = 1 + random.below(2); brackets > 0; --brackets) {
      const std::uint64_t low = random.below(12);
      list +=
          fmt::format("[{}-{},{}]", number(low), low + random.below(4), number(random.below(15)));
    }
    const std::vector<std::string> names = names_in(list, 100).value();
    for (const std::string& name : names) ASSERT_TRUE(name_matches(list, name)) << list << name;
    for (int probe = 0; probe < 20; ++probe) {
      const std::string name =
          "n" + number(random.below(15)) + (random.chance(0.5) ? number(random.below(15)) : "");
      ASSERT_EQ(name_matches(list, name), contains(names, name)) << list << " " << name;
    }
  }
}

TEST(NamePatterns, AShellsPatternsMatchWhatTheyMatchInAShell) {
  const std::vector<std::string> pieces{"g",        "1",    "2",     "*",          "?",
                                        "[0-3]",    "[12]", "[1,3]", "[!1]",       "[f-h]",
                                        "[0-13-4]", "\\*",  "[]g]",  "[[:digit:]]"};
  Random random{2};
  for (int trial = 0; trial < 3000; ++trial) {
    std::string pattern;
    std::string name;
    for (std::uint64_t size = 1 + random.below(3); size > 0; --size)
      pattern += pieces[random.below(pieces.size())];
    for (std::uint64_t size = random.below(4); size > 0; --size) name += "g01234*"[random.below(7)];
    ASSERT_EQ(name_matches(pattern, name), glob_matches(pattern, name)) << pattern << " " << name;
  }
  EXPECT_EQ(hosts_matching("n[12]", "n1 n2 n12"), "n1 n2");
  EXPECT_EQ(hosts_matching("n[07]", "n0 n7 n07 n70"), "n0 n7 n07");
}

TEST(NamePatterns, AHugeRangeIsMatchedAndNeverWrittenOut) {
  const std::string list = "r[0-999999999999]n[0-999999999999]";
  EXPECT_EQ(hosts_matching(list, "r5n123456789012 r5n r05n1"), "r5n123456789012");
  EXPECT_EQ(names_in(list, 1000), std::nullopt);
  for (const char* bad : {"n[16-01]", "n[01-16,]", "n[1-99999999999999999999]"})
    EXPECT_THROW(check_pattern(bad), InputError) << bad;
}

TEST(NamePatterns, ADomainMayBeLeftOutButNotChanged) {
  constexpr const char* hosts = "a1 A1.x a1.x.org. a1.y a10 b1.x 10.0.0.1 10.0.0.12";
  for (const auto& [list, found] :
       std::map<std::string, std::string>{{"A1", "a1 A1.x a1.x.org. a1.y"},
                                          {"a1.x.org", "a1 A1.x a1.x.org."},
                                          {"a[1-2].Y", "a1 a1.y"},
                                          {"a*.y", "a1 a1.y a10"},
                                          {"*.x", "A1.x a1.x.org. b1.x"},
                                          {"10", ""},
                                          {"10.0.0.1", "10.0.0.1"},
                                          {"10.0.0.?", "10.0.0.1"}}) {
    EXPECT_EQ(hosts_matching(list, hosts), found) << list;
  }
  EXPECT_EQ(hosts_matching("10.0.*", "10"), "");
}

TEST(NamePatterns, ADeviceListTakesHostLists) {
  const std::vector<DeviceName> all{{"n01", "m_0"}, {"n01", "m_11"},  {"N02.x", "m_0"},
                                    {"n03", "m_0"}, {"n03.x", "m_0"}, {"n1", "m_0"}};
  const auto chosen = [&](std::string_view list) {
    return transformed(select_devices(list, all), &Selected::device);
  };
  using testing::ElementsAre;
  EXPECT_THAT(chosen("n[01,02]/0"), ElementsAre(0, 2));
  EXPECT_THAT(chosen("^n[01-03]/m_0"), ElementsAre(1, 5));
  EXPECT_THAT(chosen("n01/M_[10-12],n02/*"), ElementsAre(1, 2));
  EXPECT_THAT(chosen("n03/m_0"), ElementsAre(3)) << "the job has both n03 and n03.x";
  EXPECT_THAT([&] { chosen("n[01-02]"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("write 'n[01-02]/*'")));
  EXPECT_TRUE(leaves_out_host("n[01,03]/*", "n02"));
}

}  // namespace
}  // namespace pairqual
