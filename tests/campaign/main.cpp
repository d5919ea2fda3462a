// Plants faults in made-up clusters, lets pairqual diagnose them, and grades its findings. Each
// seed gives the same fabric, and the same history, on any machine. It names the goals that are
// missed, and exits with 1 if a figure falls below the floor that guards today's accuracy.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "harness/cli/command.hpp"
#include "tests/campaign/child.hpp"
#include "tests/campaign/table.hpp"

namespace pairqual::campaign {
namespace {

struct Options {
  std::uint64_t first = 0;
  std::uint64_t count = 2000;
  std::uint64_t histories = 200;
  std::optional<std::uint64_t> show;
  bool verbose = false;
};

Options parse_options(Arguments arguments) {
  Options options;
  Flags flags{"campaign", "Grade the diagnosis on planted faults."};
  flags.value("--first", "SEED", "The first seed (0)", number_into(options.first, 0, UINT32_MAX));
  flags.value("--count", "N", "How many fabrics (2000)", number_into(options.count, 0, UINT32_MAX));
  flags.value("--histories", "N", "How many histories of each sort (200)",
              number_into(options.histories, 0, UINT32_MAX));
  flags.value("--show", "SEED", "Run only this fabric, and keep its run directory",
              number_into(options.show, 0, UINT32_MAX));
  flags.toggle("--verbose", "A line for each fabric or history that is not exact", options.verbose);
  flags.parse(arguments);
  return options;
}

std::filesystem::path new_folder() {
  const std::filesystem::path parent =
      access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path();
  std::string name = parent / "pairqual-campaign-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw EnvironmentError(fmt::format("cannot create {}: {}", name, error_text(errno)));
  return name;
}

Trial trial_in_child(const std::function<Trial()>& work, Trial if_it_fails) {
  try {
    return from_json_line<Trial>(in_child([&] { return to_json_line(work()); }));
  } catch (const std::runtime_error& error) {
    if_it_fails.problem = error.what();
    return if_it_fails;
  }
}

Trial fabric_in_child(std::uint64_t seed, const std::filesystem::path& folder) {
  const Scenario scenario = draw_scenario(seed);
  return trial_in_child(
      [&] { return try_fabric(scenario, folder); },
      {.rows = rows_of(scenario, ~0U, steps - 1), .planted = scenario_text(scenario, {})});
}

std::string line_of(std::string_view what, std::uint64_t seed, const Trial& trial) {
  std::string grade{name_of(trial.grade)};
  if (!trial.struck) grade += ", never struck";
  if (!trial.rival.empty()) grade += ", undecidable (" + trial.rival + ")";
  if (!trial.problem.empty()) grade += ", PROBLEM (" + trial.problem + ")";
  return fmt::format("{} {} {} | {} => {}\n", what, seed, grade, trial.planted, trial.found);
}

void show(std::uint64_t seed) {
  const std::filesystem::path folder = new_folder();
  const Trial trial = fabric_in_child(seed, folder);
  print_result(fmt::format("{}\n{}{} in {:.1f} s\n", (folder / "run").string(),
                           line_of("fabric", seed, trial), count_of(trial.controls, "control"),
                           trial.seconds_after_plan));
  for (const std::string& summary : trial.summaries) print_result("  " + summary + "\n");
}

class Campaign {
 public:
  explicit Campaign(const Options& options) : options_{options} {}

  void run_fabrics() {
    Table table;
    std::array<double, 2> controls{};  // the sum and the worst
    std::array<double, 2> seconds{};
    const auto add = [](std::array<double, 2>& to, double more) {
      to = {to[0] + more, std::max(to[1], more)};
    };
    for (std::uint64_t seed = options_.first; seed < options_.first + options_.count; ++seed) {
      const std::filesystem::path folder = new_folder();
      const Trial trial = fabric_in_child(seed, folder);
      std::filesystem::remove_all(folder);
      record("fabric", seed, trial, table);
      add(controls, static_cast<double>(trial.controls));
      add(seconds, trial.seconds_after_plan);
    }
    const auto count = static_cast<double>(options_.count);
    print_result(fmt::format(
        "\n{}\nAfter the plan: {:.1f} controls on average and {:.0f} at worst; {:.1f} simulated "
        "seconds on average and {:.0f} at worst.\n\n",
        table.markdown("Fabrics"), controls[0] / count, controls[1], seconds[0] / count,
        seconds[1]));
    const Tally& all = table.rows[total_row];
    const Tally& always = table.rows[always_row];
    judge(all.trials - all.wrong, all.trials, {.floor = 97, .goal = 99.5},
          "of the fabrics have no wrong finding");
    judge(all.exact, all.judged(), {.floor = 87, .goal = 97}, "of the fabrics are exact");
    judge(always.exact, always.judged(), {.floor = 94, .goal = 99.8},
          "of those whose faults always strike are exact");
  }

  void run_histories() {
    Table table;
    for (std::uint64_t seed = options_.first; seed < options_.first + options_.histories; ++seed)
      record("history", seed, trial_in_child([&] { return try_history(seed); }, {{total_row}}),
             table);
    print_result(
        fmt::format("\n{}\nA path that fails 5% of the time, in 200 runs with 0.1% noise:\n\n"
                    "| Devices | Histories | Found | Found, and it stands | Another is blamed | "
                    "Another stands |\n"
                    "|--:|--:|--:|--:|--:|--:|\n",
                    table.markdown("Histories")));
    for (const std::uint32_t devices : {8, 32}) run_rare_paths(devices);
  }

  [[nodiscard]] ExitCode conclude() {
    require(problems_ == 0,
            fmt::format("every run ends, with every failure in some finding ({} not)", problems_));
    for (const std::string& limit : missed_) print_result("\nMissed: " + limit + ".");
    print_result(missed_.empty() ? "\nNo figure is below its floor.\n" : "\n");
    return missed_.empty() ? ExitCode::pass : ExitCode::fail;
  }

 private:
  void record(std::string_view what, std::uint64_t seed, const Trial& trial, Table& table) {
    table.add(trial);
    if (!trial.problem.empty()) ++problems_;
    if (!trial.problem.empty() || (options_.verbose && trial.grade != Grade::exact))
      print_result(line_of(what, seed, trial));
  }

  void run_rare_paths(std::uint32_t devices) {
    const std::uint64_t count = options_.histories;
    std::vector<RarePath> results;
    for (std::uint64_t seed = options_.first; seed < options_.first + count; ++seed) {
      results.push_back(from_json_line<RarePath>(
          in_child([&] { return to_json_line(try_rare_path(seed, devices)); })));
    }
    const auto times = [&](bool RarePath::*what) -> std::uint64_t {
      return std::ranges::count(results, true, what);
    };
    print_result(fmt::format("| {} | {} | {} | {} | {} | {} |\n", devices, count,
                             share_text(times(&RarePath::found), count),
                             share_text(times(&RarePath::stands), count),
                             share_text(times(&RarePath::other_blamed), count),
                             share_text(times(&RarePath::other_stands), count)));
    require(10 * times(&RarePath::stands) >= 9 * count,
            fmt::format("the rare path stands in 90% of the histories of {} devices", devices));
    require(100 * times(&RarePath::other_blamed) <= count,
            fmt::format("another is blamed in at most 1% of the histories of {} devices", devices));
  }

  struct Percentages {
    double floor = 0;
    double goal = 0;
  };

  void judge(std::uint64_t count, std::uint64_t of, Percentages least, std::string_view what) {
    const double share = 100 * static_cast<double>(count) / static_cast<double>(of);
    if (share < least.goal)
      print_result(
          fmt::format("Short of the goal: {:.1f}% {}, not {}%.\n", share, what, least.goal));
    require(of == 0 || share >= least.floor, fmt::format("{}% {}", least.floor, what));
  }

  void require(bool met, const std::string& limit) {
    if (!met) missed_.push_back(limit);
  }

  Options options_;
  std::uint64_t problems_ = 0;
  std::vector<std::string> missed_;
};

ExitCode run_campaign(Arguments arguments) {
  const Options options = parse_options(arguments);
  if (options.show) {
    show(*options.show);
    return ExitCode::pass;
  }
  if (options.count + options.histories == 0) throw InputError("there is nothing to run");
  Campaign campaign{options};
  if (options.count > 0) campaign.run_fabrics();
  if (options.histories > 0) campaign.run_histories();
  return campaign.conclude();
}

}  // namespace
}  // namespace pairqual::campaign

int main(int count, char** words) {
  const std::vector<std::string> arguments{words + 1, words + count};
  return static_cast<int>(
      pairqual::with_errors_reported([&] { return pairqual::campaign::run_campaign(arguments); }));
}
