#include "harness/runners/hang_limits.hpp"

#include <gmock/gmock.h>

namespace pairqual {
namespace {

StoredRun run_with_passes(const std::string& id, const char* digest,
                          const std::vector<double>& passes) {
  StoredRun run{
      .record = {.id = id, .command = {"pairqual", "exec"}, .workloads = {{"t", digest}}}};
  for (const double pass : passes)
    run.attempts.push_back({.case_name = "t", .outcome = Outcome::pass, .seconds = Seconds{pass}});
  run.attempts.push_back({.case_name = "t", .outcome = Outcome::fail, .seconds = Seconds{191}});
  return run;
}

// In a job of 270 s. 0 if there is none.
double limit_after(const std::vector<double>& history, const std::vector<double>& own,
                   double time_left = 260, std::size_t host = 0) {
  const StoredRun run = run_with_passes("c", "same", {});
  HangLimits limits{run, Seconds{270}};
  limits.learn_from(run_with_passes("a", "same", history), run.record.workloads);
  limits.learn_from(run_with_passes("b", "other", {500}), run.record.workloads);
  for (const double pass : own) limits.learn("t", 0, Seconds{pass});
  return limits.limit("t", host, Seconds{time_left}).value_or(HangLimits::Limit{}).after.count();
}

TEST(HangLimits, ThreeTimesTheLongestPassOfTheSameWorkload) {
  EXPECT_EQ(limit_after({}, {7, 8, 6}), 24);
  EXPECT_EQ(limit_after({20, 7}, {8}), 60);
  EXPECT_EQ(limit_after({}, {}), 0);
}

TEST(HangLimits, AVeryShortPassDoesNotMakeAPauseAHang) {
  EXPECT_EQ(limit_after({}, {0.01, 0.01, 0.01}), 10);
}

TEST(HangLimits, FewPassesAndAFirstStartGetMoreTime) {
  EXPECT_EQ(limit_after({}, {8}), 48);
  EXPECT_EQ(limit_after({8, 8, 8}, {}), 130);
  EXPECT_EQ(limit_after({}, {8, 8, 8}, 260, 1), 130);
  EXPECT_EQ(limit_after({8, 8, 8}, {}, 30), 24);
}

}  // namespace
}  // namespace pairqual
