// A run whose plain passes are folded must ask for the same tests, and give the same reports.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/json.hpp"
#include "base/random.hpp"
#include "matrix/outcomes/folded_links.hpp"
#include "reports/render/render.hpp"
#include "reports/store/run_directory.hpp"
#include "tests/matrix/model_fabric.hpp"
#include "tests/reports/temporary_folder.hpp"

namespace pairqual {
namespace {

// A fabric, a plan and faults that are all drawn from one seed.
class DrawnRun {
 public:
  explicit DrawnRun(std::uint64_t seed)
      : random_{seed},
        devices_{static_cast<DeviceIndex>(3 + random_.below(14))},
        fabric{devices_, draw_cases(), static_cast<DeviceIndex>(2 + random_.below(3))} {
    fabric.run.record.command = {"pairqual", "run"};
    fabric.plan().repeat =
        random_.chance(0.7) ? 1 : static_cast<std::uint32_t>(2 + random_.below(3));
    const bool sampled = random_.chance(0.3);
    const bool loopback = random_.chance(0.2);
    fabric.plan_pairs([&](Pair pair) {
      return pair.initiator == pair.target ? loopback : !sampled || random_.chance(0.5);
    });
    planned_ = fabric.plan().pairs.size() * fabric.plan().cases.size() * fabric.plan().repeat;
    draw_ports();
    draw_times();
    for (std::uint64_t faults = random_.below(4); faults > 0; --faults) draw_fault();
    // The table numbers the devices in natural order, whatever the plan's.
    if (random_.chance(0.3)) std::ranges::reverse(fabric.plan().devices);
    run_plan();
  }

 private:
  std::vector<std::string> draw_cases() {
    std::vector<std::string> cases{"put.1k", "get.1k", "put.64k", "get.64k"};
    cases.resize(1 + random_.below(cases.size()));
    if (random_.chance(0.1)) cases.emplace_back("both.64k");
    return cases;
  }

  DeviceIndex any_device() { return static_cast<DeviceIndex>(random_.below(devices_)); }

  void draw_ports() {
    const bool leaves = random_.chance(0.5);
    for (DeviceIndex device = 0; device < devices_; ++device) {
      DeviceInventory& port = fabric.facts(device);
      port.pci_id = random_.chance(0.9) ? "15b3:1021" : "15b3:1017";
      port.port_state = "ACTIVE";
      port.gid_type = "RoCE v2 IPv4";
      port.rate_gbps = random_.chance(0.02) ? 100 : 400;
      port.pcie = PcieLink{32, random_.chance(0.02) ? 4U : 16U, 32, 16};
      if (leaves) port.leaf_switch = fmt::format("leaf{}", device / 4);
    }
  }

  // Some attempts begin at the same moment, and the journal is only nearly in the order of time.
  void draw_times() {
    const std::uint64_t at_once = 1 + random_.below(3);
    const std::uint64_t disorder = 1 + random_.below(4);
    const bool counts = random_.chance(0.6);
    // Slow attempts use up the time for controls.
    const double seconds = random_.chance(0.2) ? 40 : 0.002;
    fabric.behaviours.emplace_back([=, this](Pair, Attempt& attempt) {
      const std::uint64_t moment = now() / at_once + random_.below(disorder);
      attempt.time = Timestamp{std::chrono::hours{480'000} + std::chrono::milliseconds{moment}};
      attempt.seconds = Seconds{seconds * (1 + static_cast<double>(random_.below(100)) / 33)};
      if (counts && random_.chance(0.95)) attempt.retransmissions = 0;
    });
  }

  [[nodiscard]] std::uint64_t now() const { return fabric.run.attempts.size(); }

  // A device, one role of it, a path, a group, the outside of a group, two halves, or everything.
  std::function<bool(Pair)> draw_place() {
    const DeviceIndex one = any_device();
    const DeviceIndex other = any_device();
    const auto inside = [=](DeviceIndex device) { return device / 4 == one / 4; };
    switch (random_.below(8)) {
      case 0:
      case 1: return [=](Pair pair) { return pair.initiator == one || pair.target == one; };
      case 2: return [=](Pair pair) { return pair.target == one; };
      case 3: return [=](Pair pair) { return pair == Pair{one, other}; };
      case 4: return [=](Pair pair) { return inside(pair.initiator) || inside(pair.target); };
      case 5: return [=](Pair pair) { return inside(pair.initiator) != inside(pair.target); };
      case 6: return [](Pair pair) { return (pair.initiator + pair.target) % 2 == 1; };
      default: return [](Pair) { return true; };
    }
  }

  static void strike(std::uint64_t kind, Attempt& attempt) {
    switch (kind) {
      case 0: attempt.outcome = Outcome::skip; return;
      case 1: attempt.outcome = Outcome::error; return;
      case 2: attempt.outcome = Outcome::not_applicable; return;
      case 3:
      case 4:
      case 5: attempt.retransmissions = kind == 3 ? 12 : 500; return;
      case 6: attempt.gbps = attempt.initiator < attempt.target ? 380 : 90; return;
      case 7: attempt.address_kind = "RoCE v2 link-local"; return;
      case 8: attempt.extras.edit().link_flaps = {End::target}; return;
      case 9: attempt.failed_end = End::initiator; break;
      default: break;
    }
    attempt.outcome = Outcome::fail;
    attempt.fault = kind == 10 ? FaultKind::data_mismatch : FaultKind::stall;
    attempt.reason = "no progress";
  }

  void draw_fault() {
    const std::function<bool(Pair)> is_hit = draw_place();
    const std::uint64_t kind = random_.below(24);
    const double rate = std::array{1.0, 1.0, 0.5, 0.15, 0.01}.at(random_.below(5));
    const std::uint64_t begins = random_.chance(0.5) ? 0 : random_.below(planned_ + 1);
    const std::uint64_t ends =
        random_.chance(0.7) ? UINT64_MAX : begins + random_.below(planned_ / 2 + 1);
    const std::vector<std::string>& cases = fabric.plan().cases;
    const std::string only = random_.chance(0.25) ? cases[random_.below(cases.size())] : "";
    fabric.behaviours.emplace_back([=, this](Pair pair, Attempt& attempt) {
      if (is_hit(pair) && now() >= begins && now() < ends &&
          (only.empty() || attempt.case_name == only) && random_.chance(rate))
        strike(kind, attempt);
    });
  }

  // One case after the other, or one pair after the other. It may end early.
  void run_plan() {
    std::vector<Pair> pairs = fabric.plan().pairs.list();
    for (std::size_t at = 1; at < pairs.size(); ++at)
      std::swap(pairs[at], pairs[random_.below(at + 1)]);
    const std::vector<std::string>& cases = fabric.plan().cases;
    const bool by_pair = random_.chance(0.3);
    const std::uint64_t steps = random_.chance(0.15) ? random_.below(planned_ + 1) : planned_;
    const std::size_t sweep = pairs.size() * cases.size();
    for (std::uint64_t step = 0; step < steps; ++step) {
      const std::size_t at = step % sweep;
      const Pair pair = pairs[by_pair ? at / cases.size() : at % pairs.size()];
      const std::string& name = cases[by_pair ? at % cases.size() : at / pairs.size()];
      const auto repetition = static_cast<std::uint32_t>(step / sweep);
      if (fabric.attempt(pair, name, Purpose::planned, false, repetition).outcome ==
              Outcome::fail &&
          random_.chance(0.5))
        fabric.attempt(pair, name, Purpose::retest);
    }
  }

  Random random_;
  DeviceIndex devices_;
  std::uint64_t planned_ = 0;

 public:
  ModelFabric fabric;
};

StoredRun folded_copy(StoredRun run) {
  fold_passes(run);
  return run;
}

std::string follow_ups_text(const std::vector<FollowUp>& tests) {
  std::string text;
  for (const FollowUp& one : tests) {
    text += fmt::format("{} {} {} {} {}\n", one.pair.initiator, one.pair.target, one.case_name,
                        name_of(one.purpose), one.alone);
  }
  return text;
}

// Gives the summary.
Summary expect_same_reports(const StoredRun& whole, const StoredRun& folded) {
  Summary expected = summarize({&whole, 1});
  const Summary found = summarize({&folded, 1});
  EXPECT_EQ(to_json(found.findings), to_json(expected.findings));
  for (const std::string_view name : names_of(Format{})) {
    const Format format = find_enum<Format>(name).value();
    // A difference of such long texts would take minutes to print.
    const bool same = render(format, found, {&folded, 1}) == render(format, expected, {&whole, 1});
    EXPECT_TRUE(same) << name;
  }
  return expected;
}

void expect_same_follow_ups(ModelFabric& fabric) {
  constexpr int waves = 4;
  for (int wave = 0; wave < waves; ++wave) {
    const std::vector<FollowUp> wanted = next_tests(fabric.run, fabric.allowed);
    ASSERT_EQ(follow_ups_text(next_tests(folded_copy(fabric.run), fabric.allowed)),
              follow_ups_text(wanted));
    if (wanted.empty()) return;
    for (const FollowUp& next : wanted)
      fabric.attempt(next.pair, next.case_name, next.purpose, next.alone);
  }
}

// Give --gtest_repeat and --gtest_shuffle for other runs than these.
TEST(FoldedRun, AsksForTheSameTestsAndGivesTheSameReports) {
  constexpr std::uint64_t runs = 120;
  const std::uint64_t first =
      GTEST_FLAG_GET(shuffle) ? runs * testing::UnitTest::GetInstance()->random_seed() : 0;
  std::set<std::pair<FindingKind, Severity>> met_beside_folded_links;
  for (std::uint64_t seed = first; seed < first + runs && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    DrawnRun drawn{seed};
    const StoredRun& run = drawn.fabric.run;
    if (seed % 2 == 0) expect_same_follow_ups(drawn.fabric);
    const StoredRun folded = folded_copy(run);
    const Summary summary = expect_same_reports(run, folded);
    if (diagnosis::AttemptTable{{&folded, 1}}.folded().empty()) continue;
    for (const Finding& finding : summary.findings)
      met_beside_folded_links.emplace(finding.kind, finding.severity);
  }
  EXPECT_GE(met_beside_folded_links.size(), 8U);
}

TEST(FoldedRun, LosesNothingOfAnAttemptOrOfTheirOrder) {
  std::size_t passes = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    DrawnRun drawn{seed};
    std::vector<Attempt>& attempts = drawn.fabric.run.attempts;
    if (attempts.size() < 4) continue;
    attempts[1].time = *attempts[1].time + std::chrono::years{5};
    attempts[2].time = *attempts[2].time - std::chrono::years{seed % 8};
    attempts[3].extras.edit().limits = LimitsAtRate{.rate_gbps = 400};
    StoredRun folded = folded_copy(drawn.fabric.run);
    passes += folded.folded.size();
    std::vector<Attempt> visited;
    for_each_attempt(folded, [&](const Attempt& attempt) { visited.push_back(attempt); });
    EXPECT_TRUE(visited == attempts) << seed;
    unfold_passes(folded);
    EXPECT_TRUE(folded.attempts == attempts && folded.folded.empty()) << seed;
  }
  EXPECT_GT(passes, 1000U);
}

TEST(FoldedRun, ShowsNoPassThatWasNotRun) {
  ModelFabric fabric{3};
  fabric.run_plan();
  fabric.run.attempts.pop_back();
  const StoredRun folded = folded_copy(fabric.run);
  ASSERT_TRUE(folded.attempts.empty());
  const Summary summary = summarize({&folded, 1});
  EXPECT_EQ(summary.verdict, Verdict::incomplete);
  EXPECT_EQ(summary.pairs.back().missing, "get.1k (not run)");
  EXPECT_EQ(summary.pairs.back().cases.size(), 1U);

  // A copy of an attempt counts once, whichever pair it names.
  Attempt& copy = fabric.attempt({2, 1}, "get.1k");
  copy.id = fabric.run.attempts.front().id;
  EXPECT_TRUE(folded_copy(fabric.run).folded.empty());
}

TEST(FoldedRun, ChangesOnePairWithoutThoseThatShareItsCases) {
  ModelFabric fabric{3};
  Summary summary = fabric.run_all();
  ASSERT_EQ(&summary.pairs[0].cases.get(), &summary.pairs[1].cases.get());
  summary.pairs[0].cases[1].status = Status::fail;
  EXPECT_EQ(summary.pairs[0].cases.get()[1].status, Status::fail);
  EXPECT_EQ(summary.pairs[1].cases.get()[1].status, Status::pass);
}

// `change` gets the attempts of a large run with one bad path, before they are stored.
std::size_t passes_read_folded(const std::function<void(std::vector<Attempt>&)>& change) {
  ModelFabric fabric{70};
  fabric.run.record.reason_codes = true;
  fabric.behaviours.emplace_back([](Pair, Attempt& attempt) { attempt.workload = "digest"; });
  fabric.break_path({5, 6});
  fabric.run_plan();
  fabric.run.record.journal = count_journal(fabric.run.attempts);
  change(fabric.run.attempts);
  const TemporaryFolder folder;
  const RunWriter writer = RunWriter::create(folder.path() / "run");
  writer.write_record(fabric.run.record);
  for (const Attempt& attempt : fabric.run.attempts) writer.append(attempt);
  const StoredRun whole = read_run(writer.path());
  StoredRun folded = read_run(writer.path(), Passes::folded);
  const std::size_t passes = folded.folded.size();
  unfold_passes(folded);
  EXPECT_TRUE(folded.attempts == whole.attempts);
  EXPECT_EQ(folded.notes, whole.notes);
  EXPECT_EQ(folded.damaged, whole.damaged);
  return passes;
}

TEST(FoldedRun, IsReadFoldedOnlyWhereThatChangesNothing) {
  using Attempts = std::vector<Attempt>;
  constexpr std::size_t passes = std::size_t{2} * (70 * 69 - 1);
  EXPECT_EQ(passes_read_folded([](Attempts&) {}), passes);
  EXPECT_EQ(passes_read_folded([](Attempts& all) { all.pop_back(); }), passes - 1);
  EXPECT_EQ(passes_read_folded([](Attempts& all) { all.back().id = all.front().id; }), 0U);
  EXPECT_EQ(passes_read_folded([](Attempts& all) { all[9000].workload = {}; }), 0U);
  EXPECT_EQ(passes_read_folded([](Attempts& all) { all[9000].gbps = 400; }), 0U);
}

TEST(FoldedRun, GivesTheSameReportsOfTheStoredSamples) {
  std::size_t passes = 0;
  for (const char* name : {"format-1", "format-1-load", "format-1-lost-host"}) {
    SCOPED_TRACE(name);
    const StoredRun run = read_run(std::filesystem::path{TEST_DATA} / name);
    const StoredRun folded = folded_copy(run);
    passes += folded.folded.size();
    expect_same_reports(run, folded);
  }
  EXPECT_GT(passes, 0U);
}

}  // namespace
}  // namespace pairqual
