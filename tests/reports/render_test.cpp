#include "reports/render/render.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "matrix/findings/summarize.hpp"
#include "reports/render/formats.hpp"
#include "reports/render/page_parts.hpp"
#include "reports/text/escape.hpp"
#include "reports/text/text_layout.hpp"
#include "reports/text/versions.hpp"
#include "tests/reports/sample_runs.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Result = JunitTest::Result;

StoredRun incident(const std::vector<std::string>& devices) {
  StoredRun run = healthy_run(devices, {"put.1k", "get.1k", "put.chunked"});
  break_path(run, "node1/mlx5_5", "node1/mlx5_6");
  return run;
}

void expect_fits(const std::string& text, std::size_t width = 80) {
  for (const std::string& line : split(text, '\n')) EXPECT_LE(columns_of(line), width) << line;
}

TEST(Table, GivesTheTableOfOneBadDirection) {
  const std::string text =
      rendered(Format::table, incident({"node1/mlx5_5", "node1/mlx5_6", "node1/mlx5_7"}));
  EXPECT_THAT(flowing(text),
              AllOf(HasSubstr("the initiator (row) posts to the target (column)"),
                    HasSubstr("mlx5_5 . X 0 of 3 3 of 3 mlx5_6 3 of 3 . 3 of 3"),
                    HasSubstr("put.1k get.1k put.chunked mlx5_5 -> mlx5_6 fail fail fail "
                              "mlx5_6 -> mlx5_5 pass pass pass mlx5_5 -> mlx5_7 pass pass pass"),
                    HasSubstr("FAIL path node1/mlx5_5 -> node1/mlx5_6"),
                    HasSubstr("Verdict: FAIL verbs, host memory: 6 pairs (1 fail, 5 pass)")));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST(Table, FitsEightyColumnsAtEverySize) {
  const auto table = [](int hosts, int each) {
    const std::string text = rendered(Format::table, incident(cluster(hosts, each)));
    expect_fits(text);
    return flowing(text);
  };
  EXPECT_THAT(table(1, 8),
              HasSubstr("mlx5_5 3 of 3 3 of 3 3 of 3 3 of 3 3 of 3 . X 0 of 3 3 of 3"));
  EXPECT_THAT(table(2, 8), HasSubstr("F node1/mlx5_5 + + + + + . X 0 of 3 + + +"));
  EXPECT_THAT(table(4, 8),
              AllOf(HasSubstr("By host."), HasSubstr("node1 X 165 of 168 192 of 192")));
}

TEST(Table, EightDevicesKeepTheirNamesAndTheCountsOfFailures) {
  StoredRun run = healthy_run(cluster(1, 8), std::vector<std::string>(100, "put.1k"));
  run.record.plan.cases.resize(1);
  const auto fail_most = [&run](const std::string& target) {
    for (std::size_t index = 0; index < run.attempts.size(); ++index) {
      Attempt& attempt = run.attempts[index];
      if (attempt.initiator == "node1/mlx5_5" && glob_matches(target, attempt.target) &&
          index % 100 >= 48)
        attempt.outcome = Outcome::fail;
    }
    const std::string text = rendered(Format::table, run);
    expect_fits(text);
    return flowing(text);
  };
  EXPECT_THAT(fail_most("*_6"),
              AllOf(HasSubstr("mlx5_6 mlx5_7 mlx5_0 . + + + + + + + mlx5_1"),
                    HasSubstr("mlx5_5 + + + + + . ~ 48 of 100 + mlx5_6"),
                    HasSubstr("counts are attempts that passed; ~ flaky; + pass")));
  EXPECT_THAT(fail_most("*"), AllOf(HasSubstr("mlx5_5 ~ 48 of 100 ~ 48 of 100 ~ 48 of 100"),
                                    HasSubstr("mlx5_5 . ~ 48 of 100 ~ 48 of 100 mlx5_6")));
}

// Device 0 fails with every peer, in each case.
StoredRun dead_device(const std::vector<std::string>& cases, int devices) {
  StoredRun run = healthy_run(cluster(1, devices), cases);
  for (const std::string& peer : run.record.plan.devices) {
    break_path(run, "node1/mlx5_0", peer);
    break_path(run, peer, "node1/mlx5_0");
  }
  for (Attempt& attempt : run.attempts) attempt.directed = attempt.case_name != "both";
  return run;
}

TEST(PairCounts, AFindingCountsAsTheVerdictDoes) {
  const StoredRun run = dead_device({"put"}, 8);
  for (const Format format : {Format::table, Format::markdown, Format::junit, Format::html}) {
    EXPECT_THAT(flowing(rendered(format, run)),
                AllOf(HasSubstr("0 of 14 attempts passed, on 14 pairs"),
                      HasSubstr(": 56 pairs (14 fail, 42 pass);")));
  }
}

TEST(PairCounts, UndirectedPairsAreNamedAndCountedOnce) {
  StoredRun run = dead_device({"both"}, 8);
  std::erase_if(run.attempts, [](const Attempt& attempt) {
    return attempt.initiator == "node1/mlx5_7"
               ? attempt.target == "node1/mlx5_6"
               : attempt.initiator == "node1/mlx5_6" && attempt.target == "node1/mlx5_7";
  });
  run.record.plan.pairs = PairSet{8};
  for (const Format format : {Format::table, Format::markdown, Format::junit, Format::html}) {
    EXPECT_THAT(flowing(rendered(format, run)),
                AllOf(HasSubstr(", on 7 undirected pairs"),
                      HasSubstr(": 27 undirected pairs (7 fail, 20 pass);"),
                      HasSubstr("tested 27 of the 28 undirected pairs between these devices")));
  }
  const Coverage coverage = summarize({&run, 1}).coverage;
  EXPECT_EQ(coverage.tested_pairs, 54);
  EXPECT_EQ(coverage.possible_pairs, 56);
}

TEST(PairCounts, TheTwoKindsAreNeverAddedUp) {
  EXPECT_THAT(
      flowing(rendered(Format::table, dead_device({"put", "both"}, 8))),
      AllOf(HasSubstr(", on 14 pairs and 7 undirected pairs"),
            HasSubstr(": 56 pairs (14 fail, 42 pass) and 28 undirected pairs (7 fail, 21 pass);")));
}

TEST(Table, ListsTheWorstHostsOfALargeCluster) {
  StoredRun run = healthy_run(cluster(40, 1));
  break_path(run, "node33/mlx5_0", "node2/mlx5_0");
  const std::string text = rendered(Format::table, run);
  expect_fits(text);
  EXPECT_THAT(flowing(text), HasSubstr("pairs as target node2 39 pass 1 fail, 38 pass node33 1 "
                                       "fail, 38 pass 39 pass node1"));
}

TEST(Table, NeverShowsUntestedAsPassedOrInventsADirection) {
  StoredRun run = healthy_run(cluster(1, 2));
  run.attempts.resize(2);
  run.record.warnings = {"MPI shares a device"};
  EXPECT_THAT(flowing(rendered(Format::table, run)),
              AllOf(HasSubstr("mlx5_1 ? ."), HasSubstr("? untested"), HasSubstr("INCOMPLETE"),
                    HasSubstr("warning MPI shares a device"), Not(HasSubstr("note MPI"))));
  for (Attempt& attempt : run.attempts) attempt.directed = false;
  EXPECT_THAT(rendered(Format::table, run),
              AllOf(HasSubstr("mlx5_0 <-> mlx5_1"), Not(HasSubstr("initiator (row)"))));
}

TEST(Table, ColourAddsNothingButColour) {
  const StoredRun run = incident(cluster(1, 8));
  std::string text = rendered(Format::table, run, {.colour = true});
  EXPECT_THAT(text, HasSubstr("\x1b[1;31mX 0 of 3\x1b[0m"));
  for (std::size_t at = text.find('\x1b'); at != std::string::npos; at = text.find('\x1b')) {
    text.erase(at, text.find('m', at) + 1 - at);
  }
  EXPECT_EQ(text, rendered(Format::table, run));
}

TEST(TextLayout, BreaksACommandOnlyWhereAShellAllows) {
  EXPECT_EQ(command_paragraph("$ ", "pairqual run --label 'a b c d' --from mlx5_5 --strict", 20),
            "$ pairqual run \\\n  --label 'a b c d' \\\n  --from mlx5_5 \\\n  --strict\n");
}

TEST(Formats, AllMarkASyntheticRunAndRenderAnEmptyOne) {
  StoredRun run = healthy_run(cluster(1, 2));
  run.record.synthetic = true;
  const std::map<std::string_view, std::string> marks{{"table", "SYNTHETIC: "},
                                                      {"json", "\"synthetic\": true"},
                                                      {"html", "<title>SYNTHETIC"},
                                                      {"junit", "classname=\"SYNTHETIC node1"},
                                                      {"markdown", "**SYNTHETIC: "},
                                                      {"csv", ",true,\"verbs"},
                                                      {"prometheus", "synthetic=\"true\""}};
  for (const std::string_view name : names_of(Format{})) {
    const Format format = *find_enum<Format>(name);
    if (format == Format::curves)
      continue;  // it has rows only for a sweep: see test_sweep_views.py
    EXPECT_THAT(rendered(format, run), HasSubstr(marks.at(name)));
    EXPECT_THAT(rendered(format, healthy_run(cluster(1, 2))), Not(HasSubstr(marks.at(name))));
    EXPECT_THAT(rendered(format, healthy_run({})), Not(IsEmpty()));
  }
}

TEST(Formats, TheRunDirectoryGetsThree) {
  const TemporaryFolder folder;
  StoredRun run = incident(cluster(1, 8));
  run.path = folder.path();
  write_run_reports(run, summarize({&run, 1}));
  EXPECT_THAT(list_folder(folder.path()), ElementsAre("junit.xml", "report.html", "summary.json"));
  EXPECT_EQ(read_input_file(folder.path() / "summary.json"), rendered(Format::json, run));
}

// "subject name" of each test with that result.
std::vector<std::string> tests_with(Result result, const Summary& summary, const StoredRun& run) {
  std::vector<std::string> found;
  for (const JunitTest& test : junit_tests(summary, {&run, 1})) {
    if (test.result == result) found.push_back(test.subject + " " + test.name);
  }
  return found;
}

std::vector<std::string> tests_with(Result result, const StoredRun& run) {
  return tests_with(result, summarize({&run, 1}), run);
}

TEST(Junit, WhatWasPlannedAndDidNotRunIsAnError) {
  StoredRun run = healthy_run({"a", "b"}, {"put", "get", "atomic"});
  EXPECT_EQ(tests_with(Result::pass, run).size(), 7);
  run.attempts[1].outcome = Outcome::skip;
  run.attempts[2].outcome = Outcome::not_applicable;
  run.attempts.resize(4);
  EXPECT_THAT(tests_with(Result::error, run),
              ElementsAre("pairqual verdict", "a -> b get", "b -> a get", "b -> a atomic"));
  EXPECT_THAT(tests_with(Result::skipped, run), ElementsAre("a -> b atomic"));
}

TEST(Junit, AMissingRepetitionOrAnUnfinishedRunIsNotGreen) {
  StoredRun run = healthy_run({"a", "b"});
  run.record.state = RunState::running;
  EXPECT_THAT(tests_with(Result::error, run), ElementsAre("pairqual verdict"));
  run.record.plan.repeat = 2;
  EXPECT_THAT(tests_with(Result::error, run), Contains("a -> b plan"));
}

TEST(Junit, ADegradedPairFailsOnlyAStrictRun) {
  StoredRun run = healthy_run({"a", "b"});
  Summary summary = summarize({&run, 1});
  summary.pairs[0].status = summary.pairs[0].cases[1].status = Status::degraded;
  summary.pairs[0].cases[1].slow = true;
  EXPECT_THAT(tests_with(Result::failure, summary, run), IsEmpty());
  run.record.strict = true;
  EXPECT_THAT(tests_with(Result::failure, summary, run), ElementsAre("a -> b get.1k"));
  summary.history.emplace();  // which passes, so the pair has recovered
  EXPECT_THAT(tests_with(Result::failure, summary, run), IsEmpty());
}

TEST(Junit, AHistoryFailsOnlyThePairsThatStillCount) {
  StoredRun run = healthy_run({"a", "b"}, {"put"});
  break_path(run, "a", "b");
  Summary summary = summarize({&run, 1});
  summary.history = {.pairs = {{.initiator = "a", .target = "b"}}};
  for (const auto& [standing, result] : {std::pair{Standing::suspect, Result::failure},
                                         {Standing::known_issue, Result::skipped},
                                         {Standing::cleared, Result::pass}}) {
    summary.history->pairs[0].standing = summary.pairs[0].cases[0].standing = standing;
    EXPECT_THAT(tests_with(result, summary, run), Contains("a -> b put"));
  }
}

TEST(Junit, AHugePlanIsGroupedByInitiatorAndStaysRed) {
  StoredRun run = healthy_run(cluster(8, 8), {"put"});
  break_path(run, "node3/mlx5_1", "node1/mlx5_0");
  run.attempts.pop_back();
  Summary summary = summarize({&run, 1});
  summary.cases.resize(20);
  EXPECT_THAT(tests_with(Result::failure, summary, run),
              ElementsAre("pairqual verdict", "node3/mlx5_1 -> node1/mlx5_0 put"));
  EXPECT_THAT(tests_with(Result::error, summary, run), ElementsAre("node8/mlx5_7 other pairs"));
  EXPECT_EQ(tests_with(Result::pass, summary, run).size(), 63);
}

TEST(Versions, MarkTheOddOneOutAmongLikeDevices) {
  StoredRun run;
  run.record.inventories.push_back({.hosts = {{.name = "a",
                                               .kernel = "6.1",
                                               .devices = {{"a/0", "1.0", "CX7"},
                                                           {"a/1", "1.0", "CX7"},
                                                           {"a/2", "0.9", "CX7"},
                                                           {"a/3", unknown_fact, "CX7"},
                                                           {"a/4", "7.7", "CX5"}}},
                                              {.name = "b", .kernel = "6.2"}}});
  std::vector<VersionRow> odd = version_rows({&run, 1});
  std::erase_if(odd, [](const VersionRow& row) { return !row.odd; });
  EXPECT_THAT(odd, ElementsAre(FieldsAre("firmware (CX7)", "0.9", "a/2", true),
                               FieldsAre("kernel", "6.1", "a", true),
                               FieldsAre("kernel", "6.2", "b", true)));
}

TEST(Timeline, IsCutOnlyByChangesAtThePairsOwnEnds) {
  StoredRun run;
  for (const auto& [own, other] : {std::pair{"1", "1"}, {"1", "2"}, {"2", "2"}}) {
    run.record.inventories.push_back(
        {.hosts = {{.name = "a", .boot_id = own}, {.name = "b", .boot_id = other}}});
  }
  for (const auto& [inventory, outcome] :
       {std::pair{0U, Outcome::fail}, {1, Outcome::fail}, {2, Outcome::pass}, {2, Outcome::fail}}) {
    run.attempts.push_back(
        {.inventory = inventory, .initiator = "a/0", .target = "a/1", .outcome = outcome});
  }
  std::vector<RunAttempt> attempts;
  for (const Attempt& attempt : run.attempts) attempts.push_back({&run, &attempt});
  const std::vector<Period> periods = timeline_of(attempts).periods;
  ASSERT_EQ(periods.size(), 2);
  EXPECT_THAT(periods[0].stretches, ElementsAre(FieldsAre(Outcome::fail, 2)));
  EXPECT_THAT(periods[1].began_with, ElementsAre("reboot of a"));
  EXPECT_THAT(periods[1].stretches,
              ElementsAre(FieldsAre(Outcome::pass, 1), FieldsAre(Outcome::fail, 1)));
}

TEST(Escape, ReplacesWhatIsNotACharacter) {
  const std::string unknown = "\xef\xbf\xbd";
  EXPECT_EQ(clean_text("µs 𝄞"), "µs 𝄞");
  EXPECT_EQ(clean_text("a\xff-\xe2\x82"), "a" + unknown + "-" + unknown + unknown);
  for (const char* bad : {"\xc0\xbc", "\xed\xa0\x80", "\xef\xbf\xbf", "\xf4\x90\x80\x80"}) {
    EXPECT_THAT(clean_text(bad), testing::StartsWith(unknown));
  }
  EXPECT_EQ(clean_text(std::string{"a\0b", 3}), "a\\x00b");
}

TEST(Escape, KeepsOrdinaryNamesReadable) {
  EXPECT_EQ(markdown_text("node1/mlx5_5 -> node1/mlx5_6"), "node1/mlx5_5 -> node1/mlx5_6");
  EXPECT_EQ(markdown_text("6.1.0"), "6.1.0");
  EXPECT_EQ(markdown_text("1. ask @ops"), "1\\. ask `@ops`");
  EXPECT_EQ(csv_field("node1/mlx5_5"), "node1/mlx5_5");
  EXPECT_EQ(csv_field(" =1+\"1\""), "\"' =1+\"\"1\"\"\"");
}

}  // namespace
}  // namespace pairqual
