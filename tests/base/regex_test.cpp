#include "base/regex.hpp"

#include <gmock/gmock.h>

#include "tests/base/regex_oracles.hpp"

namespace pairqual {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto posix = Regex::Reading::posix;
constexpr auto ecmascript = Regex::Reading::ecmascript;

// The last group, or the match if there is no group.
std::string captured(Regex::Reading reading, std::string_view pattern, std::string_view text) {
  Regex regex{pattern, reading};
  const auto groups = regex.find(text);
  EXPECT_EQ(regex.matches(text), groups.has_value()) << pattern;
  return groups ? std::string{groups->back()} : "no match";
}

struct RegexExample {
  std::string pattern;
  std::string text;
  std::string expected;
};

TEST(Regex, BothReadingsShareOneDialect) {
  const std::vector<RegexExample> examples{
      {R"((\d+) Gb)", "d 25 Gb", "25"},
      {R"([\d.]+)", "speed 2.5", "2.5"},
      {R"([^\s]+)", " is\vok", "is"},
      {"[[:digit:]]+", "a12", "12"},
      {R"(a\tb\x41\u0042)", "a\tbAB", "a\tbAB"},
      {R"(\A\z\Q\y)", "AzQy", "AzQy"},
      {R"([\\d]+)", "1\\d", "\\d"},
      {"(?i)error", "ERROR", "ERROR"},
      {"a{,2}", "aaa", "aa"},
      {"a**b++", "aabb", "aabb"},
      {"ok)", "(ok)", "ok)"},
      {"x(a{1001})", "x" + std::string(1002, 'a'), std::string(1001, 'a')},
      {"^(ab){1500}$", "ab", "no match"},
      {"(a{40}){40}", std::string(1600, 'a'), std::string(40, 'a')},
      {R"((\w+) \1)", "a bc bc", "bc"},
      {R"((a)\10)", "aa0", "a"},
      {R"(\d(?!x)(?=\w))", "1x 2 3y", "3"},
      {R"((?<=v)\d)", "1 v2", "2"},
      {"错误|错位", "\xff 错位", "错位"},
      {"^错误|^错位", "错位", "错位"},
      {"a.b",
       "a\xff"
       "b",
       "a\xff"
       "b"},
      {"^.{3}$", "错", "错"},
      {"a.b", {"a\0b", 3}, {"a\0b", 3}},
      {"a.", "a\r", "no match"},
      {"a$", "a\n", "no match"},
      {R"((a)\1$)", "aa\n", "no match"}};
  for (const auto& [pattern, text, expected] : examples) {
    for (const Regex::Reading reading : {posix, ecmascript})
      EXPECT_EQ(captured(reading, pattern, text), expected) << pattern;
  }
}

TEST(Regex, TheReadingDecidesWhereTheStandardsDisagree) {
  const std::vector<std::pair<RegexExample, std::string>> examples{
      {{R"(([0-9]+|[0-9]+\.[0-9]+))", "12.5 Gb", "12.5"}, "12"},
      {{R"((a|ab)(x?)\2(c|bcd|cde))", "abcde!", "cde"}, "bcd"},
      {{R"(\<(1|1\.5))", "v1 1.5 <1.5", "1.5"}, "1"},
      {{"<(.*?)>", "<a><b>", "a><b"}, "a"},
      {{R"(\<a\>)", "ab <a>", "a"}, "<a>"},
      {{R"(\`a\')", "`a'", "no match"}, "`a'"},
      {{R"([\.]+)", "\\.", "\\."}, "."},
      {{"[]a]", "a]", "a"}, "no match"},
      {{"[^]a]", "xa]", "x"}, "xa]"},
      {{"[[=a=]]", "Aa", "a"}, "A"}};
  for (const auto& [example, in_ecmascript] : examples) {
    const auto& [pattern, text, in_posix] = example;
    EXPECT_EQ(captured(posix, pattern, text), in_posix) << pattern;
    EXPECT_EQ(captured(ecmascript, pattern, text), in_ecmascript) << pattern;
  }
}

TEST(Regex, FindsWhatGlibcAndTheStandardLibraryFind) {
  using namespace regex_oracles;
  for (const Regex::Reading reading : {posix, ecmascript}) {
    Generator generator{13, reading};
    int matched = 0;
    for (int count = 0; count < 600; ++count) {
      const std::string pattern = count % 2 == 0 ? generator.pattern() : generator.noise();
      const Pieces lines = generator.lines(20);
      const auto expected = (reading == posix ? found_by_glibc : found_by_std)(pattern, lines);
      if (!expected) continue;
      Regex regex{pattern, reading};
      for (std::size_t index = 0; index < lines.size(); ++index) {
        ASSERT_EQ(found_by(regex, lines[index]), expected->at(index))
            << pattern << " on " << testing::PrintToString(lines[index]);
        if (!expected->at(index).empty()) ++matched;
      }
    }
    EXPECT_GT(matched, 1000);
  }
}

TEST(Regex, ABadPatternIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> causes{
      {"(a", "a ( is not closed"},
      {"[a", "a [ is not closed"},
      {"*a", "nothing to repeat"},
      {"a{2,1}", "{2,1} is not a valid count"},
      {"a{1", "a closing } is missing"},
      {"a\\", "ends with a single \\"},
      {"[b-a]", "ends before it begins"},
      {"[[:vowel:]]", "no class [:vowel:]"},
      {"[[.ch.]]", "no character is called 'ch'"},
      {"\\u4e2d", "write the character"},
      {"(a)\\2", "non-existent subpattern"},
      {"((ab){9999}){9999}", "too large"}};
  for (const auto& entry : causes) {
    EXPECT_THAT(
        [&] { Regex(entry.first, posix); },
        ThrowsMessage<InputError>(testing::AllOf(HasSubstr(entry.first), HasSubstr(entry.second))));
  }
}

TEST(Regex, NamesTheEscapesThatGrepReadsAsPlainText) {
  EXPECT_EQ(Regex(R"(a\tb)", posix).escape_unknown_to_grep(), "\\t");
  EXPECT_EQ(Regex(R"([^\s])", posix).escape_unknown_to_grep(), "\\s");
  EXPECT_EQ(Regex(R"(\d[\d.]\s\w\.[\\t])", posix).escape_unknown_to_grep(), "");
}

TEST(Regex, NestedRepeatsDoNotExplode) {
  const std::string line(16000, 'a');
  EXPECT_FALSE(Regex("(a+)+b", posix).matches(line));
  EXPECT_FALSE(Regex(R"(\<(a+)+b)", posix).matches(line));
  EXPECT_EQ(captured(posix, R"(\<(a+)+:)", line + ": x"), line);
}

TEST(Regex, ASearchThatIsGivenUpIsNeverNoMatch) {
  Regex regex{R"(^(a|aa)+\1$)", posix, Seconds{0.05}};
  EXPECT_THAT([&] { return regex.matches(std::string(200, 'a') + "b"); },
              ThrowsMessage<SlowPatternError>(HasSubstr("(a|aa)+")));
}

TEST(Regex, ManyRatherSlowSearchesAreGivenUpToo) {
  Regex regex{R"(^(a|aa)+\1$)", posix, Seconds{0.05}};
  const auto search_many = [&] {
    for (int count = 0; count < 100000; ++count) ASSERT_FALSE(regex.matches("aaaaaaaaaaaaaaaaaab"));
  };
  EXPECT_THROW(search_many(), SlowPatternError);
}

}  // namespace
}  // namespace pairqual
