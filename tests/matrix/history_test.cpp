#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "base/json.hpp"
#include "base/random.hpp"
#include "matrix/history/review.hpp"

namespace pairqual {
namespace {

constexpr Timestamp after_all_runs{std::chrono::days{100}};

std::string card(std::uint32_t number) {
  return fmt::format("h/{}", number);
}

// A run a day, with one attempt on each pair.
std::vector<StoredRun> daily_runs(std::uint32_t days, std::uint32_t devices,
                                  const std::function<bool(Pair)>& fails) {
  std::vector<StoredRun> runs;
  for (std::uint32_t day = 0; day < days; ++day) {
    StoredRun& run = runs.emplace_back();
    run.record.id = fmt::format("day{}", day);
    run.record.state = RunState::complete;
    run.record.started = Timestamp{std::chrono::days{day}};
    for (std::uint32_t position = 0; position < devices * devices; ++position) {
      const Pair pair{position / devices, position % devices};
      if (pair.initiator == pair.target) continue;
      run.attempts.push_back({.id = fmt::format("{}-{}", day, position),
                              .time = run.record.started,
                              .case_name = "put.1k",
                              .initiator = card(pair.initiator),
                              .target = card(pair.target),
                              .outcome = fails(pair) ? Outcome::fail : Outcome::pass});
    }
  }
  return runs;
}

Summary reviewed(std::vector<StoredRun> runs,
                 const HistoryOptions& options = {.now = after_all_runs}) {
  HistorySelection selection = select_history(std::move(runs), options.filter);
  return review_history(selection, options);
}

TEST(History, FailsExactlyWhileAFailureIsAmongTheLastRuns) {
  Random random{1};
  for (int trial = 0; trial < 200; ++trial) {
    const auto runs = daily_runs(8, 3, [&](Pair) { return random.chance(0.04); });
    const std::uint64_t passes = 1 + random.below(5);
    const bool recent_failure =
        std::ranges::any_of(std::span{runs}.last(passes), [](const auto& run) {
          return std::ranges::count(run.attempts, Outcome::fail, &Attempt::outcome) > 0;
        });
    ASSERT_EQ(reviewed(runs, {.passes_to_clear = passes, .relapses_need_more = false}).verdict,
              recent_failure ? Verdict::fail : Verdict::pass)
        << trial;
  }
}

TEST(History, NeitherOrderNorCopiesChangeItAndItChangesNoAttempt) {
  Random random{2};
  for (int trial = 0; trial < 30; ++trial) {
    const auto runs = daily_runs(14, 3, [&](Pair) { return random.chance(0.05); });
    std::vector<StoredRun> jumbled{runs.rbegin(), runs.rend()};
    jumbled.push_back(runs[random.below(runs.size())]);
    jumbled.back().attempts.resize(random.below(7));
    HistorySelection selection = select_history(std::move(jumbled), {});
    Summary summary = review_history(selection, {.now = after_all_runs});
    summary.notes.clear();
    ASSERT_EQ(to_json_line(summary), to_json_line(reviewed(runs)));
    for (std::size_t day = 0; day < runs.size(); ++day) {
      ASSERT_EQ(to_json_line(selection.runs[day].attempts), to_json_line(runs[day].attempts));
    }
  }
}

std::vector<Finding> standing_findings(std::vector<StoredRun> runs) {
  std::vector<Finding> findings = reviewed(std::move(runs)).findings;
  std::erase_if(findings, [](const Finding& finding) { return !finding.excuse.empty(); });
  return findings;
}

TEST(History, AFixedCardIsOneFindingUntilItsLastPairHasCleared) {
  int attempt = 0;
  auto runs = daily_runs(16, 6, [&](Pair pair) {
    return attempt++ < 6 * 30 && (pair.initiator == 4 || pair.target == 4);
  });
  EXPECT_TRUE(standing_findings(runs).empty());
  std::erase_if(runs.back().attempts, [](const Attempt& one) { return one.initiator == card(1); });
  const std::vector<Finding> findings = standing_findings(runs);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].devices, std::vector{card(4)});
  EXPECT_EQ(findings[0].ended, Timestamp{std::chrono::days{5}});
}

TEST(History, AFindingGivesTheFaultOfTodayAndNotOneThatWasCleared) {
  int attempt = 0;
  auto runs = daily_runs(30, 4, [&](Pair pair) {
    const int day = attempt++ / 12;
    return pair == Pair{1, 2} && (day < 6 || day >= 24);
  });
  for (std::size_t day = 0; day < runs.size(); ++day) {
    for (Attempt& one : runs[day].attempts) one.reason = day < 6 ? "old" : "new";
  }
  const std::vector<Finding> findings = standing_findings(runs);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].first_fault, "put.1k failed: new");
  EXPECT_EQ(findings[0].began, Timestamp{std::chrono::days{24}});
}

// Setting cleared failures aside must neither lose the bad path nor make the noise stand out.
TEST(History, AnOutageDoesNotBringBackACardThatWasCleared) {
  constexpr std::uint32_t devices = 8;
  std::uint32_t attempts = 0;
  const Summary summary = reviewed(daily_runs(30, devices, [&](Pair pair) {
    const std::uint32_t day = attempts++ / (devices * (devices - 1));
    return day == 25 || (day < 4 && (pair.initiator == 0 || pair.target == 0));
  }));
  ASSERT_EQ(summary.findings.size(), 2);
  for (const Finding& finding : summary.findings)
    EXPECT_EQ(finding.excuse.empty(), finding.kind == FindingKind::fabric) << finding.summary;
}

TEST(History, ACardThatWaveredAndIsNowDeadIsToldAsDead) {
  constexpr std::uint32_t devices = 8;
  std::uint32_t attempts = 0;
  Random random{1};
  const Summary summary = reviewed(daily_runs(60, devices, [&](Pair pair) {
    const std::uint32_t day = attempts++ / (devices * (devices - 1));
    return (pair.initiator == 3 || pair.target == 3) && (day >= 50 || random.chance(0.05));
  }));
  ASSERT_EQ(summary.findings.size(), 1);
  EXPECT_EQ(summary.findings[0].summary,
            "device h/3: 0 of 140 attempts passed since it changed, on 14 pairs");
  EXPECT_EQ(summary.findings[0].began, Timestamp{std::chrono::days{50}});
}

TEST(History, FindsAnIntermittentPathAmidNoise) {
  constexpr int histories = 200;
  constexpr std::uint32_t devices = 8;
  Random random{3};
  int found = 0;
  int blamed_healthy = 0;
  for (int trial = 0; trial < histories; ++trial) {
    const Summary summary = reviewed(daily_runs(40, devices, [&](Pair pair) {
      return random.chance(pair == Pair{5, 6} ? 0.2 : 0.001);
    }));
    const auto is_planted = [](const Finding& finding) {
      return finding.kind == FindingKind::path && finding.devices == std::vector{card(5), card(6)};
    };
    found += std::ranges::any_of(summary.findings, is_planted) ? 1 : 0;
    blamed_healthy +=
        std::ranges::any_of(summary.findings,
                            [&](const Finding& finding) {
                              return finding.kind != FindingKind::ambiguous && !is_planted(finding);
                            })
            ? 1
            : 0;
  }
  EXPECT_GE(found, histories * 95 / 100);
  EXPECT_LE(blamed_healthy, histories / 100);
}

}  // namespace
}  // namespace pairqual
