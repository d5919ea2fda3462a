#include <fmt/format.h>

#include <bit>
#include <map>

#include "base/json.hpp"
#include "base/text.hpp"
#include "matrix/history/review.hpp"
#include "tests/campaign/trial.hpp"

namespace pairqual::campaign {
namespace {

constexpr std::uint64_t passes_that_clear = 10;

// A run a day. An attempt's `step` is its day.
std::vector<Reported> review_days(const Layout& layout, std::span<const Try> log) {
  using namespace std::chrono_literals;
  const Timestamp start = std::chrono::sys_days{2024y / 1 / 1};
  std::vector<Interned> devices;
  for (DeviceIndex device = 0; device < layout.devices(); ++device)
    devices.emplace_back(layout.name(device));
  const std::vector<Interned> cases{layout.cases.begin(), layout.cases.end()};
  const Interned put{"put"};
  std::vector<StoredRun> runs;
  for (const Try& made : log) {
    const Timestamp day = start + std::chrono::days{made.step};
    if (runs.empty() || runs.back().record.started != day) {
      runs.push_back({.record = {.id = fmt::format("day{}", made.step),
                                 .state = RunState::complete,
                                 .started = day}});
    }
    StoredRun& run = runs.back();
    run.attempts.push_back(
        {.id = fmt::format("{}-0-{:06}", run.record.id, run.attempts.size()),
         .time = day + 20ms * run.attempts.size(),
         .case_name = cases[made.case_index],
         .op = put,
         .bytes = (layout.large_cases() >> made.case_index & 1U) != 0 ? 64_KiB : 1_KiB,
         .initiator = devices[made.pair.initiator],
         .target = devices[made.pair.target],
         .outcome = made.causes == 0 ? Outcome::pass : Outcome::fail,
         .fault = made.causes == 0 ? std::nullopt : std::optional{FaultKind::stall}});
  }
  const HistoryOptions options{.now = start + std::chrono::days{log.back().step + 1}};
  HistorySelection selection = select_history(std::move(runs), options.filter, options.now);
  return from_json<std::vector<Reported>>(to_json(review_history(selection, options).findings));
}

// Every case on the chosen pairs, with no retests and no controls.
void run_day(const Scenario& scenario, std::uint32_t day, std::span<const Pair> pairs,
             Random& random, std::vector<Try>& log) {
  for (std::uint32_t index = 0; index < scenario.layout.cases.size(); ++index) {
    for (const Pair pair : pairs) scenario.strike(random, log.emplace_back(Try{pair, index, day}));
  }
}

// A day for each step. Besides the faults that begin and end, some are mended for a while, and a
// fault of the whole fabric is mostly a short outage.
Scenario draw_history(Random& random) {
  Scenario scenario{.layout = {.hosts = between(random, 1, 4), .per_host = between(random, 3, 4)}};
  scenario.layout.cases = split(random.chance(0.5) ? "put.1k" : "put.1k,put.64k", ',');
  scenario.layout.plan();
  scenario.faults = draw_faults(random, scenario.layout);
  for (Planted& fault : scenario.faults) {
    if (fault.part.kind == Kind::fabric && random.chance(0.75)) {
      fault.begin = between(random, 1, steps - 2);
      fault.end = fault.begin + between(random, 1, 2);
    } else if (fault.end - fault.begin > 4 && random.chance(0.4)) {
      fault.mended.first = between(random, fault.begin + 1, fault.end - 3);
      fault.mended.second = between(random, fault.mended.first + 2, fault.end - 1);
    }
  }
  scenario.noise = random.chance(odds::no_noise) ? 0 : 0.001;
  return scenario;
}

// In half of the histories, each device takes part on only some of the days.
std::vector<Try> run_days(const Scenario& scenario, Random& random) {
  std::vector<double> attendance(scenario.layout.devices(), 1);
  if (random.chance(0.5)) {
    for (double& share : attendance) share = one_of(random, std::array{0.4, 0.7, 1.0, 1.0});
  }
  std::vector<Try> log;
  for (std::uint32_t day = 0; day < steps; ++day) {
    PairSet pairs = scenario.layout.planned;
    for (DeviceIndex device = 0; device < attendance.size(); ++device) {
      if (!random.chance(attendance[device])) pairs.erase_device(device);
    }
    run_day(scenario, day, pairs.list(), random, log);
  }
  return log;
}

// A fault must stand while a failure that it alone caused has had fewer than ten passes since. It
// may stand until those passes are in a row, and for ever if one of its pairs has relapsed.
Expected expected_now(std::span<const Try> log) {
  struct Since {
    std::uint64_t passes = 0;
    std::uint64_t in_a_row = 0;
    bool failed = false;
    bool cleared = false;
  };
  std::map<std::pair<Pair, std::uint32_t>, Since> cells;
  Expected expected;
  for (std::size_t left = log.size(); left > 0; --left) {
    const Try& attempt = log[left - 1];
    Since& since = cells[{attempt.pair, attempt.case_index}];
    if (attempt.causes == 0) {
      ++since.passes;
      since.cleared = ++since.in_a_row >= passes_that_clear || since.cleared;
      continue;
    }
    if (since.passes < passes_that_clear && std::has_single_bit(attempt.causes))
      expected.required |= attempt.causes & ~by_noise;
    if (!since.cleared || (since.failed && since.in_a_row > 0))
      expected.permitted |= attempt.causes;
    since.failed = true;
    since.in_a_row = 0;
  }
  expected.blameless = ~expected.permitted;
  return expected;
}

}  // namespace

Trial try_history(std::uint64_t seed) {
  Random random{derive_seed(seed, "history")};
  const Scenario scenario = draw_history(random);
  const std::vector<Try> log = run_days(scenario, random);
  std::vector<Reported> findings = review_days(scenario.layout, log);
  std::erase_if(findings, [](const Reported& finding) { return !finding.excuse.empty(); });
  const Expected expected = expected_now(log);
  std::string must_stand;
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const bool may = (expected.permitted >> index & 1U) != 0;
    must_stand += (expected.required >> index & 1U) != 0 ? " stands"
                  : may                                  ? " may-stand"
                                                         : " cleared";
  }
  return {.rows = rows_of(scenario, ~0U, steps - 1),
          .grade = grade_of(scenario, log, expected, findings),
          .planted = scenario_text(scenario, log) + " |" + must_stand,
          .found = findings_text(scenario.layout, findings)};
}

RarePath try_rare_path(std::uint64_t seed, std::uint32_t devices) {
  constexpr std::uint32_t days = 200;
  Random random{derive_seed(seed, "rare path")};
  Scenario scenario{.layout = {.hosts = devices / 8, .per_host = 8, .cases = {"put.1k"}},
                    .noise = 0.001};
  Layout& layout = scenario.layout;
  layout.plan();
  const std::vector<Pair> pairs = layout.planned.list();
  const Pair bad = one_of(random, pairs);
  scenario.faults = {{.part = {Kind::path, bad.initiator, bad.target},
                      .cases = layout.all_cases(),
                      .rates = {0.05, 0.05},
                      .end = days}};
  std::vector<Try> log;
  for (std::uint32_t day = 0; day < days; ++day) run_day(scenario, day, pairs, random, log);
  RarePath result;
  for (const Reported& finding : review_days(layout, log)) {
    if (!finding.is_definite()) continue;
    const bool right =
        finding.kind == "path" &&
        finding.devices == std::vector{layout.name(bad.initiator), layout.name(bad.target)};
    (right ? result.found : result.other_blamed) = true;
    if (finding.excuse.empty()) (right ? result.stands : result.other_stands) = true;
  }
  return result;
}

}  // namespace pairqual::campaign
