#include <fmt/format.h>

#include <map>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"
#include "tests/campaign/oracle.hpp"
#include "tests/campaign/trial.hpp"
#include "tests/stub_cluster/stub_cluster.hpp"

namespace pairqual::campaign {
namespace {

class PlantedFabric final : public StubFabric {
 public:
  PlantedFabric(const Scenario& scenario, std::uint32_t retests_of_a_pair)
      : StubFabric{scenario.layout.hosts, scenario.layout.per_host},
        scenario_{scenario},
        planned_{scenario.layout.planned.size() * scenario.layout.cases.size()},
        retests_of_a_pair_{retests_of_a_pair},
        random_{derive_seed(scenario.layout.seed, "strikes")} {}

  std::optional<Seconds> attempt(const StubAttempt& begun) override {
    if (log.empty()) first_number_ = begun.number;
    // Only retests ask for a fresh worker.
    const std::uint64_t place = begun.number - first_number_ - retests_;
    if (controls == 0 && begun.fresh_worker && ++retests_of_[begun.pair] <= retests_of_a_pair_) {
      ++retests_;
    } else if (place < planned_) {
      step_ = static_cast<std::uint32_t>(place * steps / planned_);
    } else if (controls++ == 0) {
      first_control = begun.now;
    }
    log.push_back({begun.pair, scenario_.layout.case_index(begun.case_name), step_});
    scenario_.strike(random_, log.back());
    return log.back().causes == 0 ? std::optional{usual_time(random_)} : std::nullopt;
  }

  // That the journal should hold.
  [[nodiscard]] std::uint64_t attempts() const { return planned_ + retests_ + controls; }

  std::vector<Try> log;
  std::uint64_t controls = 0;  // all that follows the plan and its retests
  Seconds first_control{};

 private:
  const Scenario& scenario_;
  std::uint64_t planned_;
  std::uint32_t retests_of_a_pair_;
  Random random_;
  std::uint64_t first_number_ = 0;
  std::uint64_t retests_ = 0;
  std::map<Pair, std::uint32_t> retests_of_;
  std::uint32_t step_ = 0;
};

std::vector<std::string> flags_for(const Layout& layout, const std::filesystem::path& folder) {
  std::vector<std::string> flags{"--out",
                                 folder / "run",
                                 "--seed",
                                 std::to_string(layout.seed),
                                 "--pairs",
                                 layout.pair_mode,
                                 layout.quick_level ? "--level" : "--cases",
                                 layout.quick_level ? "quick" : join(layout.cases, ",")};
  if (layout.leaf_of.empty()) return flags;
  std::string table = "device,switch\n";
  for (DeviceIndex device = 0; device < layout.devices(); ++device)
    table += fmt::format("{},leaf{}\n", layout.name(device), layout.leaf_of[device]);
  write_file_atomically(folder / "topology.csv", table);
  flags.insert(flags.end(), {"--topology", folder / "topology.csv"});
  return flags;
}

// The rest of a summary is far larger, and not needed.
std::vector<Reported> findings_in(const std::filesystem::path& summary_file) {
  const std::string text = read_input_file(summary_file);
  const std::size_t begin = text.find("\n  \"findings\": [");
  const std::size_t list = text.find('[', begin);
  if (text.at(list + 1) == ']') return {};
  const std::size_t end = text.find("\n  ]", list);
  return from_json<std::vector<Reported>>(text.substr(list, end + 4 - list));
}

std::string problem_of(const Layout& layout, const PlantedFabric& fabric, ExitCode code,
                       const RunRecord& record, std::span<const Reported> findings) {
  if (record.state != RunState::complete) return "it did not finish: " + record.state_reason;
  const std::uint64_t failures = Strikes{fabric.log}.failures;
  const JournalCounts journal = record.journal.value();
  if (record.plan.pairs != layout.planned || record.plan.cases != layout.cases ||
      journal.attempts != fabric.attempts() || journal.failed != failures)
    return "the run is not the one that the campaign recorded";
  if (code != (failures > 0 ? ExitCode::fail : ExitCode::pass))
    return fmt::format("exit code {} after {}", static_cast<int>(code),
                       count_of(failures, "failure"));
  std::uint64_t held = 0;
  for (const Reported& finding : findings) held += finding.failed;
  return held < failures ? fmt::format("the findings hold {} of {} failures", held, failures) : "";
}

}  // namespace

Trial try_fabric(const Scenario& scenario, const std::filesystem::path& folder) {
  using namespace std::chrono_literals;
  const RunOptions options = parse_run_flags(flags_for(scenario.layout, folder));
  PlantedFabric fabric{scenario, options.plan.retests};
  StubCluster cluster{fabric, std::chrono::sys_days{2024y / 1 / 1}};
  const ExitCode code = conduct(cluster, options, parse_run_flags);

  const std::vector<Reported> findings = findings_in(folder / "run/summary.json");
  const auto record = from_json<RunRecord>(read_input_file(folder / "run/run.json"));
  const std::vector<Try>& log = fabric.log;
  const Strikes strikes{log};
  return {.rows = rows_of(scenario, strikes.struck != 0 ? strikes.struck : ~0U, log.back().step),
          .grade = grade_of(scenario, log, {strikes.struck, strikes.hit}, findings),
          .struck = strikes.struck != 0,
          .rival = undecidable_rival(scenario, log).value_or(""),
          .problem = problem_of(scenario.layout, fabric, code, record, findings),
          .planted = scenario_text(scenario, log),
          .found = findings_text(scenario.layout, findings),
          .summaries = texts_of(findings, &Reported::summary),
          .controls = fabric.controls,
          .seconds_after_plan =
              fabric.controls == 0 ? 0 : (cluster.elapsed() - fabric.first_control).count()};
}

}  // namespace pairqual::campaign
