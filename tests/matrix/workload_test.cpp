#include "matrix/records/workload.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "base/text.hpp"
#include "matrix/history/review.hpp"

namespace pairqual {
namespace {

// A made-up name with "script" in it is a file's, and any other is a private folder's.
PathFacts look_at_made_up_path(const std::string& path) {
  if (path.find("script") != std::string::npos) return {.content = path.substr(path.size() - 1)};
  return {.is_folder = true, .is_private = path.find("shared") == std::string::npos};
}

Workload workload_of_line(const std::string& line, const Workload::Texts& environment = {},
                          const Workload::Texts& flags = {},
                          LookAtPath look = look_at_made_up_path) {
  return command_workload("t", flags, split("pairqual exec " + line, ' '), environment, look);
}

// Stored histories hold these values. If one changes, their failures can never be cleared.
TEST(Workload, DigestsNeverChange) {
  EXPECT_EQ(case_workload("put.1k", {}).digest, "ef4ebbd91baf15b8");
  EXPECT_EQ(case_workload("bw.get", {{"mtu", "1K"}, {"bw-time", "20ms"}}).digest,
            "21b8a9a5f68c4a0c");
  EXPECT_EQ(workload_of_line("-- ./t it's {target}", {{"GTEST_FILTER", "A.*"}}).digest,
            "63591133771b7527");
  EXPECT_EQ(named_digest("t/A.b"), "af63e94c860202a3");
}

TEST(Workload, EachLinkSettingAndShapeMakesAnother) {
  std::set<Interned> digests{case_workload("bw.put", {}).digest,
                             case_workload("bw.get", {}).digest};
  for (const char* flag :
       {"backend", "mtu", "gid-index", "qp-timeout", "retry-count", "sl", "tclass", "pkey-index",
        "rdma-cm", "bw-size", "bw-qps", "bw-depth", "bw-time"}) {
    EXPECT_TRUE(digests.insert(case_workload("bw.put", {{flag, "7"}}).digest).second) << flag;
  }
}

TEST(Workload, SpellingsDefaultsAndOtherFlagsMakeNone) {
  EXPECT_EQ(
      case_workload("load.pairs", {{"bw-size", "1M"}, {"gid-index", "a=1,b=2"}}).digest,
      case_workload("load.pairs", {{"bw-size", "1048576"}, {"gid-index", "b=2, a=1"}}).digest);
  EXPECT_EQ(case_workload("bw.put", {{"bw-time", "500 ms"}, {"qp-timeout", "14"}, {"repeat", "3"}})
                .digest,
            case_workload("bw.put", {}).digest);
  EXPECT_EQ(case_workload("get.1k", {{"bw-qps", "9"}}).digest, case_workload("get.1k", {}).digest);
}

TEST(Workload, AJobsIdAndFoldersAreNoPartOfACommand) {
  const auto in_job = [](const std::string& id, const std::string& random) {
    return workload_of_line(
        fmt::format("--out runs/{1} -- ./t --log=/logs/{0}.txt --job {0} -d /tmp/tmp.{1}xy "
                    "/tmp/tmp{1}/f /scratch/{1}/in runs/{1}/x -n 2 --size 4096 -i 1{0}",
                    id, random),
        {{"SLURM_JOB_ID", id}, {"TMPDIR", "/scratch/" + random + "/"}});
  };
  for (const std::string id : {"2", "4096", "73125"}) {
    EXPECT_EQ(in_job(id, "k3j4h5g6").parts.at("command"),
              "./t --log=/logs/{job}.txt --job {job} -d /tmp/{tmp} /tmp/{tmp}/f {tmp}/in {tmp}/x "
              "-n 2 --size 4096 -i 1" +
                  id);
  }
}

TEST(Workload, OnlyAVeryRoundIdIsTakenForACount) {
  const auto command = [](const std::string& id) {
    return workload_of_line(fmt::format("-- t --tag {0} --log run-{0}.log", id),
                            {{"SLURM_JOB_ID", id}})
        .parts.at("command");
  };
  EXPECT_EQ(command("73100"), "t --tag {job} --log run-{job}.log");
  EXPECT_EQ(command("5000"), "t --tag 5000 --log run-{job}.log");
  EXPECT_EQ(command("2"), "t --tag 2 --log run-2.log");
}

TEST(Workload, AFileOfMktempIsKnownByItsContent) {
  const auto command = [](const std::string& line, LookAtPath look = look_at_made_up_path) {
    return workload_of_line("-- " + line, {{"TMPDIR", "/s/j"}}, {}, look).parts.at("command");
  };
  EXPECT_EQ(command("env sh -e /s/j/tmp.scriptk3Ja"), "env sh -e {tmp}/{tmp:a}");
  EXPECT_EQ(command("t --in=/tmp/script.k3J4hb"), "t --in=/tmp/script.{tmp:b}");
  EXPECT_EQ(command("t /s/j/ci.k3J4h5/x /tmp/ci-9aB0cd"), "t {tmp}/ci.{tmp}/x /tmp/ci-{tmp}");
  EXPECT_EQ(command("sh -e /tmp/tmp.scriptk3Ja /tmp/tmp.k3J4h5g6xy/x", nullptr),
            "sh -e /tmp/tmp.scriptk3Ja /tmp/{tmp}/x");
}

TEST(Workload, OtherCommandsStayOthers) {
  std::set<Interned> digests;
  for (const char* line :
       {"-- sh /tmp/a/t.sh", "-- sh /tmp/b/t.sh", "-- /tmp/build-Release/t",
        "-- /tmp/build-Profile/t", "-- /tmp/shared.k3J4h5/t", "-- /tmp/shared.p0Q9z7/t",
        "-- t {initiator} {target}", "-- t {target} {initiator}", "-- t -s 1", "-- t -s 2"}) {
    EXPECT_TRUE(digests.insert(workload_of_line(line, {{"TMPDIR", "/tmp"}}).digest).second) << line;
  }
  EXPECT_NE(workload_of_line("-- t", {}, {{"server", "s -a"}}).digest,
            workload_of_line("-- t", {}, {{"server", "s -b"}}).digest);
}

TEST(Workload, ANameStandsForTheCommandButNotForItsFilter) {
  const Workload::Texts named{{"name", "t"}};
  EXPECT_EQ(workload_of_line("-- a", {{"PYTEST_ADDOPTS", "--color=no"}}, named).digest,
            named_digest("t"));
  EXPECT_NE(workload_of_line("-- a", {{"PYTEST_ADDOPTS", "-k get"}}, named).digest,
            named_digest("t"));
  const Workload::Texts by_recipe{{"name", "perftest.gpu0"}};
  EXPECT_NE(workload_of_line("-- ib_read_bw", {}, by_recipe).digest,
            workload_of_line("-- ib_write_bw", {}, by_recipe).digest);
  Workload::Texts googletest{{"name", "t"}, {"pass-pattern", R"(\[ +OK \])"}};
  EXPECT_NE(workload_of_line("-- mpirun -n 2 put/t", {}, googletest).digest,
            workload_of_line("-- mpirun -n 2 get/t", {}, googletest).digest);
  googletest["default-name"] = "t";
  EXPECT_EQ(workload_of_line("-- mpirun -n 2 put/t", {}, googletest).digest, named_digest("t"));
}

struct Night {
  Interned workload;
  double limit = 0;
  double gbps = 0;

  [[nodiscard]] bool failed() const { return gbps < limit; }
};

StoredRun run_of_night(const Night& night, std::size_t day) {
  const Timestamp time{std::chrono::days{day}};
  StoredRun run{.record = {.id = std::to_string(day),
                           .state = RunState::complete,
                           .started = time,
                           .settings = {{"min-gbps", std::to_string(night.limit)}}},
                .attempts = {{.id = std::to_string(day),
                              .time = time,
                              .case_name = "bw.put",
                              .workload = night.workload,
                              .initiator = "h/0",
                              .target = "h/1",
                              .outcome = night.failed() ? Outcome::fail : Outcome::pass,
                              .gbps = night.gbps}}};
  if (night.failed()) run.attempts[0].fault = FaultKind::slow;
  return run;
}

TEST(Workload, AHistoryFailsExactlyWhileAFailureLacksPassesOfItsOwnTest) {
  Random random{4};
  std::set<Verdict> seen;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Night> nights;
    std::vector<StoredRun> runs;
    while (nights.size() < 12) {
      const double limit = random.chance(0.3) ? 10.0 * static_cast<double>(random.below(4)) : 0;
      nights.push_back({random.chance(0.7) ? "a" : "b", limit,
                        5.0 + 10.0 * static_cast<double>(random.below(4))});
      runs.push_back(run_of_night(nights.back(), runs.size()));
    }
    const std::size_t today = 9 + random.below(3);
    bool fails = false;
    for (std::size_t day = 0; day < nights.size(); ++day) {
      int passes = 0;
      for (std::size_t later = day + 1; later <= today; ++later) {
        passes += !nights[later].failed() && nights[later].workload == nights[day].workload &&
                  nights[later].gbps >= nights[day].limit;
      }
      fails = fails || (nights[day].failed() && passes < 2);
    }
    const Timestamp now{std::chrono::days{today}};
    HistorySelection selection = select_history(std::move(runs), {}, now);
    const Verdict verdict =
        review_history(selection, {.passes_to_clear = 2, .relapses_need_more = false, .now = now})
            .verdict;
    ASSERT_EQ(verdict, fails ? Verdict::fail : Verdict::pass) << trial;
    seen.insert(verdict);
  }
  EXPECT_EQ(seen.size(), 2U);
}

}  // namespace
}  // namespace pairqual
