#include "harness/conductor/session.hpp"

#include <fmt/format.h>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/conductor/command_files.hpp"
#include "harness/conductor/conclusion.hpp"
#include "harness/conductor/conductor.hpp"
#include "harness/conductor/new_run.hpp"
#include "harness/conductor/pair_order.hpp"
#include "harness/conductor/stored_workload.hpp"
#include "harness/setup/preparation.hpp"
#include "harness/setup/steps.hpp"
#include "harness/system/console.hpp"
#include "matrix/records/pair_count.hpp"
#include "reports/diff/diff_formats.hpp"
#include "reports/store/run_folder.hpp"
#include "reports/store/run_sets.hpp"

namespace pairqual {
namespace {

// The options of a stored run, for --resume and --baseline.
RunOptions options_of(const StoredRun& stored, const RunOptions& given, ParseOptions parse) {
  const std::vector<std::string>& typed = stored.record.command;
  if (typed.size() < 2 || typed[1] != given.record.command[1]) {
    throw InputError(
        fmt::format("{} was not made by pairqual {}", stored.path, given.record.command[1]));
  }
  RunOptions options = parse(std::span{typed}.subspan(2));
  // A level may have gained cases since. The stored plan is what counts.
  std::vector<std::string> planned = stored.record.plan.cases;
  for (const LoadRound& round : stored.record.plan.load) {
    if (!contains(planned, round.case_name)) planned.push_back(round.case_name);
  }
  std::erase_if(options.plan.cases,
                [&](const Case& workload) { return !contains(planned, workload.name); });
  if (options.plan.cases.size() != planned.size()) {
    throw InputError(fmt::format("{} planned cases that its flags no longer select: {}",
                                 stored.path, join(planned, ", ")));
  }
  options.plan.seed = stored.record.seed;
  options.record.labels = given.record.labels;
  options.record.launcher = given.record.launcher;
  options.record.out = given.record.out;
  options.record.resume = given.record.resume;
  options.record.baseline = given.record.baseline;
  options.record.tolerance = given.record.tolerance;
  options.record.same_folder = given.record.same_folder;
  options.plan.dry_run = given.plan.dry_run;
  if (given.plan.time_limit || !given.record.resume.empty())
    options.plan.time_limit = given.plan.time_limit;
  options.fleet.lock_timeout = given.fleet.lock_timeout;
  options.record.idle_flags.clear();  // nobody typed them this time
  keep_stored_workloads(stored, options);
  return options;
}

// The run would be copied into itself.
void refuse_history_inside(const RecordOptions& options) {
  if (options.history.empty()) return;
  std::error_code ignored;
  const auto whole = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  const std::filesystem::path inside =
      whole(options.history).lexically_relative(whole(options.out));
  if (!inside.empty() && inside != "." && *inside.begin() != "..")
    throw InputError("--history is inside --out, which holds only this run; give another folder");
}

// A run with --out may be in a folder that its job removes.
void add_to_history(RunWriter& writer, const std::filesystem::path& history,
                    const std::string& id) {
  if (history.empty()) return;
  std::error_code ignored;
  const std::filesystem::path inside = std::filesystem::relative(writer.path(), history, ignored);
  // A history has no hidden folders, and ".." starts with a dot too.
  const auto is_hidden = [](const std::filesystem::path& part) {
    return part != "." && part.string().starts_with('.');
  };
  if (inside.empty() || std::ranges::any_of(inside, is_hidden)) writer.keep_copy_in(history / id);
}

// All that a run takes from --history.
struct EarlierResults {
  std::vector<Pair> order;
  std::optional<HangLimits> hang_limits;
};

EarlierResults read_history(const RunOptions& options, const StoredRun& run) {
  const std::string& folder = options.record.history;
  if (folder.empty() || run.record.plan.cases.empty()) return {};
  PairOrder order{run.record};
  std::optional<HangLimits> hang_limits;
  if (options.plan.time_limit) hang_limits.emplace(run, *options.plan.time_limit);
  const auto learn = [&](const StoredRun& earlier) {
    order.add(earlier);
    if (hang_limits && earlier.record.id != run.record.id)
      hang_limits->learn_from(earlier, run.record.workloads);
  };
  std::error_code ignored;  // the first job makes the folder
  const std::vector<UnreadableRun> unreadable = std::filesystem::exists(folder, ignored)
                                                    ? for_each_run({&folder, 1}, learn)
                                                    : std::vector<UnreadableRun>{};
  if (!unreadable.empty()) {
    print_notice("warning: the order of pairs leaves out the runs that cannot be read: " +
                 short_list(texts_of(unreadable, &UnreadableRun::path)));
  }
  return {order.least_recently_tested(), std::move(hang_limits)};
}

// Gives why the run is incomplete, if it is.
std::optional<std::string> run_plan(Cluster& cluster, const RunOptions& options,
                                    const Preparation& prepared, InjectionPlan injections,
                                    Journal& journal, std::span<const std::string> warnings) {
  const Plan& plan = journal.record().plan;
  Progress progress{(plan.pairs.size() * plan.cases.size() + attempts_in(plan.load)) * plan.repeat,
                    options.plan.duration, is_synthetic(options)};
  progress.say(fmt::format("{}, {}, {}; writing to {}", count_of(plan.devices.size(), "device"),
                           count_pairs(plan.pairs.size(), !options.plan.pairs.undirected),
                           count_of(options.plan.cases.size(), "case"), journal.run().path));
  if (const auto notice = long_run_notice(prepared, options.plan)) progress.say(*notice);
  for (const std::string& warning : warnings) progress.say("warning: " + warning);
  for (const auto& [device, problem] : prepared.set_aside) journal.set_aside(device, problem);
  if (!prepared.set_aside.empty()) journal.save_record();
  if (plan.pairs.size() == 0)
    return "the plan is empty: the devices and flags given leave no pair to test";
  const RunnerContext context{cluster, prepared.fleet, options.plan, options.fleet.supervision,
                              journal};
  EarlierResults earlier = read_history(options, journal.run());
  const auto runner =
      make_runner(context, options, std::move(injections), std::move(earlier.hang_limits));
  Conductor conductor{context, *runner, progress, std::move(earlier.order)};
  try {
    return conductor.run(prepared.pairs.allowed);
  } catch (const std::exception&) {
    runner->abandon(std::nullopt);  // which records the faults that are under way
    throw;
  }
}

// A plan that cannot fit is refused only if nothing could end it sooner, or give it more memory.
void check_capacity(const AttemptCapacity& capacity, const PlanOptions& options,
                    Preparation& prepared) {
  const std::uint64_t planned =
      (prepared.pairs.planned.size() * options.pair_cases().size() + attempts_in(prepared.load)) *
      options.repeat;
  if (planned <= capacity.attempts) return;
  const std::string problem = fmt::format("the plan has {}, but there is memory for only about {}",
                                          count_of(planned, "attempt"), grouped(capacity.attempts));
  if (capacity.set_by_ulimit && !options.time_limit && !options.stop_on_fault) {
    throw EnvironmentError(problem +
                           ". Lower --repeat, choose fewer pairs or cases, or raise the memory "
                           "limit (ulimit -v and -d)");
  }
  prepared.warnings.push_back(problem + "; the run will end there");
}

ExitCode compare_with(const RunSet& baseline, const StoredRun& run, double tolerance,
                      ExitCode code) {
  return finish_with(code, [&] {
    const RunDiff diff = compare_runs(baseline.side(), {run.path, {&run, 1}}, tolerance);
    if (code != ExitCode::fail && diff.exit_code() != ExitCode::pass) code = diff.exit_code();
    print_result("\n" + diff_table(diff));
  });
}

// The code of a run whose every pair would pass.
ExitCode best_code_of(const Preparation& prepared) {
  return exit_code_of(verdict_of({.passed = prepared.pairs.planned.size(),
                                  .failures = prepared.fleet.missing_devices.size(),
                                  .gaps = prepared.set_aside.size()}));
}

bool has_found_a_failure(const Preparation& prepared) {
  return best_code_of(prepared) == ExitCode::fail ||
         std::ranges::any_of(prepared.set_aside, [](const auto& entry) {
           return entry.second.outcome == Outcome::fail;
         });
}

}  // namespace

ExitCode conduct(Cluster& cluster, RunOptions options, ParseOptions parse) {
  std::optional<RunWriter> writer;
  std::optional<StoredRun> earlier;
  RunSet baseline;
  if (std::string path = options.record.resume + options.record.baseline; !path.empty()) {
    if (!options.record.baseline.empty()) baseline = read_baseline(path, options.record.command[1]);
    earlier = baseline.runs.empty() ? read_run(path) : std::move(baseline.runs.back());
    restore_surroundings(*earlier, !options.record.resume.empty(), cluster.size() == 1);
    path = earlier->path;
    options = options_of(*earlier, options, parse);
    if (!options.record.resume.empty() && !options.plan.dry_run) {
      writer = RunWriter::reopen(path);
      earlier = read_run(path);  // now that it is locked, and its unfinished line is gone
    }
  }
  if (options.plan.time_limit) limit_console_waits(*options.plan.time_limit - cluster.elapsed());
  if (!options.record.out.empty()) {
    RunWriter::require_unused(options.record.out);
    refuse_history_inside(options.record);
  }
  Preparation prepared = prepare_run(cluster, options.fleet, options.plan,
                                     earlier ? &earlier->record : nullptr, print_notice);
  add_warnings_of_flags(options, prepared);
  InjectionPlan injections{options.native.injections, prepared.fleet};
  if (options.plan.dry_run) {
    return finish_with(best_code_of(prepared), [&] {
      print_result(describe_plan(prepared, options.plan, is_synthetic(options)));
    });
  }

  const AttemptCapacity capacity = attempt_capacity();
  StoredRun run = writer ? std::move(*earlier) : new_run(options, prepared, cluster.now());
  try {
    check_capacity(capacity, options.plan, prepared);
    if (!writer) writer = RunWriter::create(run.path);
  } catch (const EnvironmentError& error) {
    for (const auto& [device, problem] : prepared.set_aside)
      print_notice(fmt::format("{}: {}", device, problem.reason));
    print_notice(error.what());
    return has_found_a_failure(prepared) ? ExitCode::fail : ExitCode::incomplete;
  }
  add_to_history(*writer, options.record.history, run.record.id);
  const std::vector<std::string> warnings = open_record(run.record, prepared);
  Journal journal{std::move(*writer), std::move(run), capacity.attempts,
                  [&] { return cluster.now(); }};
  // A comparison reads every attempt, and so does the analysis of a pair that has a figure.
  if (baseline.runs.empty() && !any_measures(options.plan.cases, Measure::bandwidth) &&
      !any_measures(options.plan.cases, Measure::latency))
    journal.fold_when_large();
  std::optional<std::string> incomplete;
  try {
    incomplete = run_plan(cluster, options, prepared, std::move(injections), journal, warnings);
  } catch (const std::exception&) {
    print_notice(*(incomplete = current_error_text()));
  }
  prepared = {};  // the analysis of a large cluster needs its memory
  const ExitCode code = conclude(cluster, journal, incomplete);
  if (baseline.runs.empty() || !earlier) return code;
  baseline.runs.back() = std::move(*earlier);
  return compare_with(baseline, journal.run(), options.record.tolerance.value_or(default_tolerance),
                      code);
}

}  // namespace pairqual
