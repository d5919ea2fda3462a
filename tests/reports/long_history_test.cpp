// The cheaper ways to read a history must give what the plain one gives, on random histories.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/json.hpp"
#include "base/random.hpp"
#include "reports/render/render.hpp"
#include "reports/store/earlier_runs.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/store/stored_history.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {
namespace long_history {

namespace fs = std::filesystem;
using std::chrono::days;

constexpr int run_count = 14;
constexpr Timestamp first_day{days{20'000}};
constexpr DeviceIndex device_count = 3;

// Runs with reboots, new versions, replaced cards, wrong clocks, copies and damage.
class RandomHistory {
 public:
  RandomHistory(const fs::path& folder, Random& random) : random_{random} {
    for (int day = 0; day < run_count; ++day) {
      StoredRun run{.record = record_on(day)};
      add_attempts(run);
      write(folder / run.record.id, run);
      if (!random_.chance(0.1)) continue;
      // A copy that was resumed apart.
      run.attempts.resize(run.attempts.size() / 2);
      add_attempts(run);
      write(folder / ("copy-" + run.record.id), run);
    }
  }

 private:
  RunRecord record_on(int day) {
    boot_ += random_.chance(0.2) ? 1 : 0;
    version_ += random_.chance(0.1) ? 1 : 0;
    first_guid_ += random_.chance(0.08) ? 1 : 0;
    const char* const command = random_.chance(0.1) ? "import" : "run";
    RunRecord record{.id = fmt::format("day{}", day),
                     .command = {"pairqual", random_.chance(0.1) ? "exec" : command},
                     .state = random_.chance(0.1) ? RunState::running : RunState::complete,
                     .started = first_day + days{random_.chance(0.03) ? 99 : day},
                     .synthetic = random_.chance(0.1),
                     .labels = {{"branch", random_.chance(0.8) ? "main" : "other"}},
                     .plan = {.pairs = PairSet{device_count}, .cases = {"bw.put"}}};
    if (record.state == RunState::complete) record.ended = *record.started + std::chrono::hours{1};
    HostInventory host{.name = random_.chance(0.05) ? "h.example" : "h",
                       .boot_id = std::to_string(boot_),
                       .versions = {{"ofed", std::to_string(version_)}}};
    for (DeviceIndex from = 0; from < device_count; ++from) {
      record.plan.devices.push_back(fmt::format("{}/mlx5_{}", host.name, from));
      host.devices.push_back(
          {.name = record.plan.devices.back(), .guid = std::to_string(first_guid_ + from)});
      record.plan.pairs.insert({from, (from + 1) % device_count});
    }
    record.inventories.push_back({.hosts = {host}});
    return record;
  }

  void add_attempts(StoredRun& run) {
    const Plan& plan = run.record.plan;
    for (const Pair pair : plan.pairs.list()) {
      Attempt attempt{.id = fmt::format("{}-{}", run.record.id, run.attempts.size()),
                      .time = *run.record.started + std::chrono::seconds{random_.below(60)},
                      .case_name = random_.chance(0.03) ? "unplanned" : "bw.put",
                      .initiator = plan.devices[pair.initiator],
                      .target = plan.devices[pair.target],
                      .outcome = random_.chance(0.1) ? Outcome::fail : Outcome::pass,
                      .synthetic = run.record.synthetic != random_.chance(0.02)};
      if (attempt.outcome == Outcome::pass) attempt.gbps = 380.0 - 40 * version_;
      if (random_.chance(0.04)) *attempt.time += days{random_.below(20)};
      if (random_.chance(0.03)) attempt.time.reset();
      run.attempts.push_back(attempt);
    }
  }

  std::string journal_of(const StoredRun& run) {
    std::string journal;
    for (const Attempt& attempt : run.attempts) journal.append(to_json_line(attempt)).append("\n");
    const auto replace_first = [&](std::string_view old, std::string_view text) {
      if (const std::size_t at = journal.find(old); at != std::string::npos)
        journal.replace(at, old.size(), text);
    };
    switch (random_.below(25)) {
      case 0: return "";
      case 1: return journal.substr(0, random_.below(journal.size()));
      case 2: return journal + "not a line\n";
      case 3: replace_first("Z\"", "-23:00\""); break;
      case 4: replace_first(R"("time":"202)", R"("\u0074ime":"203)"); break;
      case 5: replace_first(R"("time":"202)", R"("time" : "203)"); break;
      default: break;
    }
    return journal;
  }

  void write(const fs::path& folder, const StoredRun& run) {
    fs::create_directories(folder);
    std::ofstream{folder / record_file} << (random_.chance(0.01) ? "{" : to_json(run.record));
    if (!random_.chance(0.02)) std::ofstream{folder / journal_file} << journal_of(run);
  }

  Random& random_;
  int boot_ = 0;
  int version_ = 0;
  DeviceIndex first_guid_ = 1;
};

HistoryOptions random_options(Random& random) {
  HistoryOptions options{.passes_to_clear = 2, .now = first_day + days{run_count}};
  HistoryFilter& filter = options.filter;
  filter.since = first_day + days{random.below(run_count + 1)} +
                 std::chrono::seconds{random.chance(0.5) ? random.below(60) : 7200};
  if (random.chance(0.2)) filter.cases = {random.chance(0.5) ? "bw.put" : "unplanned"};
  if (random.chance(0.2)) filter.labels = {{"branch", "main"}};
  if (random.chance(0.1)) filter.hosts = {"h"};
  filter.synthetic = random.chance(0.1);
  return options;
}

std::string reports_of(FoundRuns found, const HistoryOptions& options, bool allow_unreadable) {
  StoredHistory history{std::move(found), options, allow_unreadable};
  const Summary summary = history.review();
  return to_json(summary) + render(Format::junit, summary, history.selection().runs);
}

std::size_t attempts_in(const FoundRuns& found) {
  std::size_t count = 0;
  for (const StoredRun& run : found.runs) count += run.attempts.size();
  return count;
}

TEST(LongHistory, SkimmingEarlierRunsChangesNoReport) {
  std::size_t all = 0;
  std::size_t parsed = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random{seed};
    const TemporaryFolder folder;
    const RandomHistory history{folder.path(), random};
    const std::vector<std::string> paths{folder.path()};
    const FoundRuns plain = read_runs(paths);
    for (int trial = 0; trial < 3; ++trial) {
      const HistoryOptions options = random_options(random);
      const bool allow_unreadable = random.chance(0.3);
      const FoundRuns skimmed = read_runs(paths, options.filter);
      all += attempts_in(plain);
      parsed += attempts_in(skimmed);
      ASSERT_EQ(reports_of(skimmed, options, allow_unreadable),
                reports_of(plain, options, allow_unreadable))
          << "seed " << seed;
    }
  }
  EXPECT_LT(parsed, all * 9 / 10);
}

// Each text follows one with pairqual's own layout, whose list of hosts may then be taken again.
TEST(LongHistory, SkimmingFindsTheHostsInAnyLayout) {
  const auto record_of = [](const std::vector<std::string>& hosts) {
    RunRecord record{.id = "one", .started = first_day};
    for (const std::string& host : hosts)
      record.inventories.push_back({.hosts = {{.name = host, .devices = {{.name = host + "/a"}}}}});
    return record;
  };
  const std::string usual = to_json(record_of({"h"}));
  const auto edited = [&](std::string_view old, std::string_view text) {
    return std::string{usual}.replace(usual.find(old), old.size(), text);
  };
  const std::string others = R"("hosts": [{"name": "other"}])";
  const TemporaryFolder folder;
  std::ofstream{folder.path() / journal_file} << "{}\n";
  const auto skim = [&](const std::string& text) {
    std::ofstream{folder.path() / record_file} << text;
    return read_if_earlier(folder.path(), {.since = first_day + days{1}});
  };
  for (const std::string& text :
       {usual, to_json(record_of({"other"})), to_json(record_of({"h", "other"})),
        to_json(record_of({})), to_json_line(record_of({"other"})),
        edited("\n      ]", "\n      ], " + others), edited("\n      ]", "], " + others),
        edited(R"("inventories":)", R"("inventories": [{)" + others + R"(}], "unknown":)")}) {
    ASSERT_TRUE(skim(usual));
    const std::optional<StoredRun> run = skim(text);
    ASSERT_TRUE(run) << text;
    EXPECT_EQ(to_json(run->record), to_json(from_json<RunRecord>(text))) << text;
  }
  EXPECT_FALSE(skim(edited(R"("name": "h/a")", R"("name": 1)")));
  EXPECT_FALSE(skim(edited("\n      ]", "\n      ]]")));
}

TEST(LongHistory, OneAtATimeGivesTheSameRuns) {
  const auto text_of = [](const StoredRun& run) {
    return to_json(run.record) + to_json(run.attempts) + to_json(run.notes);
  };
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random{seed};
    const TemporaryFolder folder;
    const RandomHistory history{folder.path(), random};
    const std::vector<std::string> paths{folder.path()};
    std::multimap<std::string, std::string> streamed;
    const std::vector<UnreadableRun> unreadable = for_each_run(
        paths, [&](const StoredRun& run) { streamed.emplace(run.path, text_of(run)); });
    const FoundRuns plain = read_runs(paths);
    std::multimap<std::string, std::string> kept;
    for (const StoredRun& run : plain.runs) kept.emplace(run.path, text_of(run));
    ASSERT_EQ(streamed, kept) << "seed " << seed;
    ASSERT_EQ(to_json(unreadable), to_json(plain.unreadable)) << "seed " << seed;
  }
}

}  // namespace long_history
}  // namespace
}  // namespace pairqual
