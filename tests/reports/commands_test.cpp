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
  EXPECT_EQ(summarize({&run, 1}).findings.at(0).next_command,
            R"(mpirun --host a,b pairqual exec --resume './-my run'\''s')");
}

// Its first attempt is on a/0 -> b/0.
StoredRun run_on_three_machines() {
  StoredRun run = healthy_run({"a/0", "b/0", "b/1", "c/0"}, {"put.1k"});
  run.record.command = {"pairqual", "run"};
  run.record.inventories = {{.hosts = {{.name = "a", .boot_id = "1"},
                                       {.name = "b", .boot_id = "2"},
                                       {.name = "c", .boot_id = "3"}}}};
  return run;
}

std::string command_for(const StoredRun& run, Pair pair = {0, 1}) {
  const diagnosis::AttemptTable table{{&run, 1}};
  return run_command(table, table.rows().front(), pair);
}

TEST(Commands, AreLaunchedOnTheHostsThatTheyNeed) {
  StoredRun run = run_on_three_machines();
  EXPECT_EQ(command_for(run), "mpirun --host a,b pairqual run --from a/0 --to b/0 --cases put.1k");
  EXPECT_THAT(command_for(run, {1, 2}), testing::StartsWith("mpirun --host b pairqual run "));
  run.record.launcher = {{"srun", "--mpi=pmix"}, "c"};
  EXPECT_THAT(command_for(run),
              testing::StartsWith(
                  "srun --mpi=pmix --nodes 2 --ntasks-per-node 1 --nodelist a,b pairqual run "));
  run.record.launcher.words = {"mpirun"};
  run.record.reproduce_flags = {"--case-file", "only-on-c.json"};
  EXPECT_THAT(command_for(run), testing::StartsWith("mpirun --host c,a,b pairqual run "));
}

TEST(Commands, OfAnOlderReleaseGiveEachHostItsOwnName) {
  StoredRun run = run_on_three_machines();
  run.record.reproduce_flags = {"--host-name", "c", "--mtu", "1024"};
  run.record.inventories[0].hosts[1].environment = {{"MLX5_SHUT_UP_BF", "1"}, {"CI_JOB_ID", "7"}};
  EXPECT_EQ(command_for(run),
            "mpirun -n 1 --host a pairqual run --from a/0 --to b/0 --cases put.1k --mtu 1024 "
            "--host-name a : -n 1 --host b env MLX5_SHUT_UP_BF=1 pairqual run --host-name b");
}

TEST(Commands, NeverGiveAProgramOneCardTwice) {
  StoredRun run = run_on_three_machines();
  EXPECT_THAT(command_for(run, {0, 0}), testing::HasSubstr("--pairs loopback"));
  run.record.command = {"pairqual", "exec", "--", "true"};
  EXPECT_EQ(command_for(run, {0, 0}), "");
}

TEST(Commands, RemediesAndFlagsToAddStandOnLinesOfTheirOwn) {
  StoredRun run = healthy_run({"a/0", "a/1"});
  run.attempts[0].outcome = Outcome::error;
  run.attempts[0].remedy = "raise it";
  run.attempts[0].extras.edit().remedy_command = "ulimit -l unlimited";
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
