// What is printed as a command is given to bash, which must read the words that were meant.
#include "matrix/findings/commands.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "base/files.hpp"
#include "base/text.hpp"
#include "reports/explain/story.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "tests/reports/sample_runs.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using Words = std::vector<std::string>;

// The arguments of each `pairqual` in the script, one after another.
Words read_by_bash(const std::string& script) {
  const TemporaryFolder folder;
  write_file_atomically(folder.path() / "script",
                        "pairqual() { printf '%s\\0' \"$@\" >>words; }\n" + script);
  const std::string bash =
      "cd " + shell_word(folder.path().string()) + " && timeout 60 bash -e script";
  EXPECT_EQ(std::system(bash.c_str()), 0) << script;  // NOLINT: a shell is what this tests
  Words words = split(read_input_file(folder.path() / "words"), '\0');
  words.pop_back();
  return words;
}

TEST(Commands, AnyWordsSurviveAnyWidth) {
  const Words pieces{"--", "-", "a",  "flag", " ",    "  ",   "'",        "\"",
                     "\\", "^", "*",  ";",    "$x",   "`",    "!",        "#",
                     "~",  "=", "\n", "\t",   "\x1b", "\xff", "\xc2\x9b", "传输"};
  std::mt19937 random{13};  // NOLINT: the same words every time
  std::string script;
  Words meant;
  for (std::size_t trial = 0; trial < 300; ++trial) {
    Words words{"pairqual"};
    for (std::size_t count = 1 + random() % 8; count > 0; --count) {
      std::string word;
      for (std::size_t length = random() % 5; length > 0; --length)
        word += pieces[random() % pieces.size()];
      words.push_back(word);
      meant.push_back(word);
    }
    script += command_paragraph("    ", command_line(words), 10 + trial % 90);
  }
  EXPECT_EQ(clean_text(script), script);
  EXPECT_EQ(read_by_bash(script), meant);
}

TEST(Commands, ALostHostsRunIsResumedByItsOwnCommand) {
  StoredRun run = healthy_run({"a/0", "b/0"});
  run.path = "-my run's";
  run.record.command = {"pairqual", "exec", "--", "true"};
  run.record.lost_ranks = {{.rank = 1, .host = "b"}};
  EXPECT_THAT(read_by_bash(summarize({&run, 1}).findings.at(0).next_command),
              testing::ElementsAre("exec", "--resume", "./-my run's"));
}

TEST(Commands, RemediesAndFlagsToAddStandOnLinesOfTheirOwn) {
  StoredRun run = healthy_run({"a/0", "a/1"});
  run.attempts[0].outcome = Outcome::error;
  run.attempts[0].remedy = "raise it";
  run.attempts[0].remedy_command = "ulimit -l unlimited";
  run.record.untested_devices = {{"a/_2", "the port is DOWN", "--devices '^_2'"}};
  for (const Format format : {Format::table, Format::markdown, Format::junit}) {
    Words lines = split(rendered(format, run), '\n');
    for (std::string& line : lines) line = std::string{trim(line)};
    EXPECT_THAT(lines, testing::IsSupersetOf({"ulimit -l unlimited", "--devices '^_2'"}))
        << name_of(format);
  }
}

TEST(Commands, AFlagInASentenceStaysWithItsValue) {
  for (std::size_t width = 10; width < 50; ++width) {
    EXPECT_THAT(paragraph("  ", "run again with --strict --repeat 40 to see more", width),
                testing::HasSubstr("--repeat 40"));
  }
}

TEST(Commands, NoPunctuationSticksToAFlagInGuidance) {
  const auto check = [](const Guidance& guidance) {
    EXPECT_THAT(std::string{guidance.next_step},
                testing::Not(testing::ContainsRegex("[(]--|--[a-z-]+( [a-z0-9]+)?[.,;:)]")));
  };
  for (const auto name : names_of(FaultKind{})) check(guidance_for(*find_enum<FaultKind>(name)));
  for (const auto name : names_of(MismatchKind{}))
    check(guidance_for(*find_enum<MismatchKind>(name)));
}

}  // namespace
}  // namespace pairqual
