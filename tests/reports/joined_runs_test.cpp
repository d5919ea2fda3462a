// Joining like runs must change no report, on random histories. PAIRQUAL_HISTORIES sets how many.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "reports/render/render.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/store/stored_history.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {
namespace joined_runs {

namespace fs = std::filesystem;
using std::chrono::hours;
using std::chrono::microseconds;

constexpr Timestamp first_hour{std::chrono::days{20'000}};
constexpr DeviceIndex cards_per_host = 2;

void store(const fs::path& folder, const StoredRun& run) {
  fs::create_directories(folder);
  std::ofstream{folder / record_file} << to_json(run.record);
  std::ofstream journal{folder / journal_file};
  for (const Attempt& attempt : run.attempts) journal << to_json_line(attempt) << "\n";
}

struct Trouble {
  enum class Where : std::uint8_t { path, device, host, between_hosts, one_case, everywhere };
  enum class What : std::uint8_t { stall, hang, too_slow, degraded, flap, error, skip };

  Where where = Where::path;
  What what = What::stall;
  Pair pair;
  std::size_t case_number = 0;
  double rate = 0;

  [[nodiscard]] bool touches(Pair other, std::size_t other_case) const {
    const auto host = [](DeviceIndex device) { return device / cards_per_host; };
    switch (where) {
      case Where::path: return other == pair;
      case Where::device: return other.initiator == pair.target || other.target == pair.target;
      case Where::host: return host(other.target) == host(pair.target);
      case Where::between_hosts: return host(other.initiator) != host(other.target);
      case Where::one_case: return other_case == case_number;
      default: return true;
    }
  }
};

// Hourly runs of one plan, mostly alike, and all that can come between them.
class MadeUpCluster {
 public:
  MadeUpCluster(Random& random, std::uint64_t runs)
      : random_{random},
        runs_{runs},
        devices_{static_cast<DeviceIndex>(cards_per_host * (1 + random.below(3)))},
        repeat_{random.chance(0.25) ? 2U : 1U},
        directed_{random.chance(0.85)},
        loops_back_{random.chance(0.2)},
        strict_{random.chance(0.2)},
        speeds_(devices_, 380) {
    for (DeviceIndex device = 0; device < devices_; ++device) guids_.push_back(device + 1);
    cases_ = {{"put.1k"}, {"bw.put"}, {random.chance(0.5) ? "lat.put" : "atomic.add"}};
    if (random.chance(0.2))
      cases_ = {{"bw.put", Variant{{{"mtu", "1024"}}}}, {"bw.put", Variant{{{"mtu", "4096"}}}}};
    if (random.chance(0.3)) min_gbps_ = "300";
    trouble_ = random_trouble();
  }

  // Only a reboot comes between the runs.
  void write_calm(const fs::path& folder) {
    for (std::uint64_t hour = 0; hour < runs_; ++hour) {
      boot_ = hour < runs_ / 2 ? 0 : 1;
      store(folder / std::to_string(hour), run_at(hour));
    }
  }

  void write(const fs::path& folder) {
    const double unrest = 0.015 * static_cast<double>(1 + random_.below(4));
    for (std::uint64_t hour = 0; hour < runs_; ++hour) {
      if (random_.chance(unrest)) change_something();
      if (random_.chance(unrest) || (hour + 3 == runs_ && random_.chance(0.4))) {
        if (random_.chance(0.5)) trouble_ = random_trouble();
        trouble_until_ = hour + 1 + random_.below(3);
      }
      StoredRun run = run_at(hour);
      if (random_.chance(0.01)) make_odd(folder, run);
      store(folder / fmt::format("{:x}", random_.below(UINT32_MAX)), run);
    }
  }

 private:
  struct Case {
    std::string name;
    Variant variant;
  };

  Trouble random_trouble() {
    const auto from = static_cast<DeviceIndex>(random_.below(devices_));
    const auto to = static_cast<DeviceIndex>((from + 1 + random_.below(devices_ - 1)) % devices_);
    return {static_cast<Trouble::Where>(random_.below(6)),
            static_cast<Trouble::What>(random_.chance(0.5) ? 0 : random_.below(7)),
            {from, to},
            random_.below(cases_.size()),
            random_.chance(0.5) ? 1 : 0.1 * static_cast<double>(1 + random_.below(5))};
  }

  void change_something() {
    const std::size_t device = random_.below(devices_);
    switch (random_.below(10)) {
      case 0: ++boot_; break;
      case 1: ++firmware_; break;
      case 2: guids_[device] += 100; break;
      case 3: std::swap(guids_[device], guids_[random_.below(devices_)]); break;
      case 4: speeds_[device] = speeds_[device] > 350 ? 315 : 380; break;
      case 5: speeds_.assign(devices_, speeds_[device] > 350 ? 315 : 380); break;
      case 6: other_workload_ = !other_workload_; break;
      case 7: min_gbps_ = min_gbps_ == "300" ? "" : "300"; break;
      case 8: link_local_ = !link_local_; break;
      default: other_branch_ = !other_branch_; break;
    }
  }

  void make_odd(const fs::path& folder, StoredRun& run) {
    const hours far{random_.below(2 * runs_)};
    Attempt& attempt = run.attempts[random_.below(run.attempts.size())];
    switch (random_.below(10)) {
      case 0: return store(folder / ("copy-" + run.record.id), run);
      case 1: *attempt.time += far - hours{runs_}; break;
      case 2: attempt.time.reset(); break;
      case 3: attempt.time = run.attempts.front().time; break;
      case 4: run.attempts.pop_back(); break;
      case 5: run.record.state = RunState::running; break;
      case 6: run.record.id = fmt::format("run{}", random_.below(runs_)); break;
      case 7:
        run.record.synthetic = true;
        for (Attempt& one : run.attempts) one.synthetic = true;
        break;
      case 8:  // a limit that only some of the other runs' passes meet
        run.record.settings["min-gbps"] = "382";
        attempt.outcome = Outcome::fail;
        break;
      default:
        run.record.command = {"pairqual", "import"};
        run.record.plan = {};
        attempt.outcome = Outcome::fail;
        *attempt.time -= far;
    }
  }

  RunRecord record_at(std::uint64_t hour) {
    const Timestamp start = first_hour + hours{hour};
    RunRecord record{
        .id = fmt::format("run{}", hour),
        .command = {"pairqual", "run", "--out", std::to_string(hour)},
        .state = RunState::complete,
        .started = start,
        .ended = start + std::chrono::minutes{30},
        .strict = strict_,
        .seed = hour,
        .reason_codes = true,
        .labels = {{"branch", other_branch_ ? "other" : "main"}, {"job.ci", std::to_string(hour)}},
        .settings = {{"min-gbps", min_gbps_}, {"stall-timeout", "2s"}},
        .plan = {.pairs = PairSet{devices_}, .repeat = repeat_}};
    for (const Case& one : cases_) {
      record.plan.cases.push_back(one.variant.added_to(one.name));
      record.workloads.push_back(case_workload(
          record.plan.cases.back(), other_workload_ ? Facts{{"tclass", "106"}} : Facts{}));
      record.workloads.back().variant = one.variant;
    }
    std::vector<HostInventory>& hosts =
        record.inventories.emplace_back(Inventory{start}).hosts.edit();
    for (DeviceIndex from = 0; from < devices_; ++from) {
      if (from % cards_per_host == 0)
        hosts.push_back(
            {.name = fmt::format("h{}", hosts.size()), .boot_id = std::to_string(boot_)});
      record.plan.devices.push_back(fmt::format("{}/mlx5_{}", hosts.back().name, from));
      hosts.back().devices.push_back({.name = record.plan.devices.back(),
                                      .firmware = std::to_string(firmware_),
                                      .guid = std::to_string(guids_[from]),
                                      .rate_gbps = 400,
                                      .gid_type = "RoCE v2"});
      for (DeviceIndex to = 0; to < devices_; ++to) {
        if (to == from ? loops_back_ : directed_ || from < to) record.plan.pairs.insert({from, to});
      }
    }
    return record;
  }

  StoredRun run_at(std::uint64_t hour) {
    StoredRun run{.record = record_at(hour)};
    std::vector<Pair> pairs = run.record.plan.pairs.list();
    for (std::size_t step = 0; step < repeat_ * cases_.size(); ++step) {
      for (std::size_t left = pairs.size(); left > 1; --left)
        std::swap(pairs[left - 1], pairs[random_.below(left)]);
      for (const Pair pair : pairs) {
        Attempt attempt = pass_of(run.record, pair, step);
        if (hour < trouble_until_ && attempt.outcome == Outcome::pass &&
            trouble_.touches(pair, step % cases_.size()) && random_.chance(trouble_.rate))
          spoil(attempt);
        add(attempt, run);
      }
    }
    if (hour < trouble_until_ && trouble_.what == Trouble::What::degraded) retest(run);
    return run;
  }

  Attempt pass_of(const RunRecord& record, Pair pair, std::size_t step) {
    const Workload& workload = record.workloads[step % cases_.size()];
    Attempt attempt{.case_name = workload.case_name,
                    .variant = workload.variant,
                    .workload = workload.digest,
                    .op = "put",
                    .bytes = step % cases_.size() == 0 ? 1_KiB : 8_MiB,
                    .initiator = record.plan.devices[pair.initiator],
                    .target = record.plan.devices[pair.target],
                    .directed = directed_,
                    .repetition = static_cast<std::uint32_t>(step / cases_.size()),
                    .outcome = Outcome::pass,
                    .seconds = microseconds{random_.below(400'000)},
                    .retransmissions = random_.below(2)};
    const double noise = 0.01 * static_cast<double>(random_.below(500));
    if (attempt.case_name.starts_with("bw."))
      attempt.gbps = std::min(speeds_[pair.initiator], speeds_[pair.target]) + noise;
    if (attempt.case_name == "lat.put")
      attempt.latency = Latency{(760 + noise) / speeds_[pair.target], 5, 9};
    if (attempt.case_name == "atomic.add" && pair.target == 0)
      attempt.outcome = Outcome::not_applicable;
    if (link_local_ && pair.initiator == 1) attempt.address_kind = "RoCE v2 link-local";
    return attempt;
  }

  void spoil(Attempt& attempt) const {
    using What = Trouble::What;
    const What what = trouble_.what;
    if (what == What::flap) return attempt.extras.edit().link_flaps.push_back(End::target);
    if (what == What::degraded || what == What::too_slow) {
      if (!attempt.gbps) return;
      attempt.gbps = 100;
      if (what == What::degraded) return;
      attempt.outcome = Outcome::fail;
      attempt.fault = FaultKind::slow;
      return;
    }
    attempt.gbps.reset();
    attempt.latency.reset();
    attempt.reason = "made up";
    attempt.outcome = what == What::error ? Outcome::error : Outcome::skip;
    if (what != What::stall && what != What::hang) return;
    attempt.outcome = Outcome::fail;
    attempt.fault = what == What::hang ? FaultKind::hang : FaultKind::stall;
    if (what == What::hang) attempt.failed_end = End::target;
  }

  void retest(StoredRun& run) {
    for (Attempt again : std::vector{run.attempts}) {
      again.purpose = Purpose::retest;
      again.alone = true;
      for (int tries = 0; again.gbps && tries < 3; ++tries) add(again, run);
    }
  }

  void add(Attempt attempt, StoredRun& run) {
    const std::size_t count = run.attempts.size();
    attempt.id = fmt::format("{}-0-{:06}", run.record.id, count);
    attempt.time = *run.record.started + microseconds{500'000 * count + random_.below(500'000)};
    run.attempts.push_back(std::move(attempt));
  }

  Random& random_;
  std::uint64_t runs_;
  DeviceIndex devices_;
  std::uint32_t repeat_;
  bool directed_;
  bool loops_back_;
  bool strict_;
  std::vector<double> speeds_;  // by device, as is the next
  std::vector<std::uint64_t> guids_;
  std::vector<Case> cases_;
  std::string min_gbps_;
  int boot_ = 0;
  int firmware_ = 1;
  bool other_workload_ = false;
  bool other_branch_ = false;
  bool link_local_ = false;
  Trouble trouble_;
  std::uint64_t trouble_until_ = 0;
};

HistoryOptions random_options(Random& random, std::uint64_t runs) {
  const auto some_time = [&] { return first_hour + std::chrono::minutes{random.below(60 * runs)}; };
  HistoryOptions options{.now = random.chance(0.1) ? some_time() : first_hour + hours{runs}};
  if (random.chance(0.3)) {
    options.passes_to_clear = 1 + random.below(40);
    options.relapses_need_more = false;
  }
  if (random.chance(0.15)) options.filter.since = some_time();
  if (random.chance(0.1)) options.filter.labels = {{"branch", "main"}};
  if (random.chance(0.05)) options.filter.hosts = {"h0"};
  options.filter.synthetic = random.chance(0.03);
  if (random.chance(0.2))
    options.events.push_back({.time = some_time(), .hosts = "h0", .kind = HostEvent::Kind::reboot});
  return options;
}

struct Reports {
  std::vector<std::string> lines;
  std::uint64_t runs_held = 0;
};

Reports reports_of(const std::string& folder, const HistoryOptions& options,
                   const std::optional<JoinRules>& rules, std::span<const Format> formats) {
  FoundRuns found = read_runs({&folder, 1}, options.filter, rules);
  Reports reports{.runs_held = found.runs.size()};
  StoredHistory history{std::move(found), options, false};
  const Summary summary = history.review();
  std::string text;
  for (const Format format : formats) text += render(format, summary, history.selection().runs);
  text += to_json(bad_pairs(history.selection(), options));
  text += to_json(stale_pairs(history.selection(), options));
  reports.lines = split(text, '\n');
  return reports;
}

// Gives the share of the runs that were held.
double expect_same_reports(const std::string& folder, const HistoryOptions& options,
                           std::span<const Format> formats) {
  const auto rules = JoinRules::of(options, latest_attempts_shown(formats.front()));
  const Reports plain = reports_of(folder, options, std::nullopt, formats);
  const Reports joined = reports_of(folder, options, rules, formats);
  const auto [one, other] = std::ranges::mismatch(plain.lines, joined.lines);
  EXPECT_EQ(plain.lines.size(), joined.lines.size());
  if (one != plain.lines.end() && other != joined.lines.end())
    ADD_FAILURE() << "whole:  " << one->substr(0, 2000) << "\njoined: " << other->substr(0, 2000);
  return static_cast<double>(joined.runs_held) / static_cast<double>(plain.runs_held);
}

constexpr std::array short_formats{Format::json,     Format::table, Format::junit,
                                   Format::markdown, Format::csv,   Format::prometheus,
                                   Format::curves};
constexpr std::array page_format{Format::html};

TEST(JoinedRuns, ChangeNoReportOfARandomHistory) {
  const char* const wanted = std::getenv("PAIRQUAL_HISTORIES");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t histories = to_number(wanted == nullptr ? "" : wanted).value_or(16);
  double held = 0;
  for (std::uint64_t seed = 0; seed < histories; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random{seed};
    const std::uint64_t runs = 30 + random.below(random.chance(0.2) ? 300 : 80);
    const TemporaryFolder folder;
    MadeUpCluster{random, runs}.write(folder.path());
    const HistoryOptions options = random_options(random, runs);
    held += expect_same_reports(folder.path(), options, short_formats);
    if (seed % 4 == 0) expect_same_reports(folder.path(), options, page_format);
  }
  EXPECT_LT(held / static_cast<double>(histories), 0.6);
}

class CalmHistory : public testing::Test {
 protected:
  static constexpr std::uint64_t runs = 40;

  CalmHistory() {
    Random random{1};
    MadeUpCluster{random, runs}.write_calm(folder.path());
  }

  const TemporaryFolder folder;
  const std::vector<std::string> paths{folder.path()};
  const HistoryOptions options{.now = first_hour + hours{runs}};
};

TEST_F(CalmHistory, HeldRunsShareTheirHostsUntilTheyDiffer) {
  const FoundRuns found = read_runs(paths, {}, JoinRules::of(options));
  std::map<std::string, const HostInventory*> hosts;
  for (const StoredRun& run : found.runs)
    hosts[run.record.id] = run.record.inventories.at(0).hosts.get().data();
  EXPECT_EQ(hosts.at("run0"), hosts.at("run19"));
  EXPECT_EQ(hosts.at("run20"), hosts.at("run39"));
  EXPECT_EQ(hosts.at("run19")->boot_id, "0");
  EXPECT_EQ(hosts.at("run20")->boot_id, "1");
}

TEST_F(CalmHistory, OnlyTheEndsOfEachStretchAreHeld) {
  const auto held = [&] {
    const FoundRuns found = read_runs(paths, {}, JoinRules::of(options));
    EXPECT_EQ(count_runs(found.runs), read_runs(paths).runs.size());
    std::set<std::string> ids;
    for (const StoredRun& run : found.runs) ids.insert(run.record.id);
    return join(ids, " ");
  };
  EXPECT_EQ(held(), "run0 run19 run20 run39");

  // A failure that a wrong clock puts among the passes.
  StoredRun other = read_run(folder.path() / "39");
  other.record.id = "other";
  other.attempts = {{.id = "other-1",
                     .time = first_hour + hours{10} + std::chrono::minutes{45},
                     .case_name = other.attempts[0].case_name,
                     .initiator = other.attempts[0].initiator,
                     .target = other.attempts[0].target,
                     .outcome = Outcome::fail}};
  other.record.started = other.record.ended = first_hour + hours{runs};
  other.record.inventories.clear();
  store(folder.path() / "other", other);
  EXPECT_EQ(held(), "other run0 run10 run11 run19 run20 run39");
  expect_same_reports(folder.path(), options, short_formats);
}

}  // namespace joined_runs
}  // namespace
}  // namespace pairqual
