// pairqual watch: the flags of `run` or of `exec`, and those of a watcher.
#include <fmt/format.h>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/cli/job.hpp"
#include "harness/watch/watcher.hpp"
#include "matrix/records/round_counts.hpp"
#include "reports/input/known_issues_file.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr const char* watch_group = "Watching";

void declare_watch_flags(Flags& flags, WatchOptions& options) {
  ReviewOptions& review = options.review;
  const auto listen = [&](const std::string& text) { options.listen = ListenAddress::parse(text); };
  const auto since = [&](const std::string& text) { review.since = parse_moment(text, now_utc()); };
  const auto known_issues = [&](const std::string& path) {
    TableNotes notes;
    read_known_issues(path, &notes);
    std::ranges::for_each(notes, print_notice);
    review.known_issues = path;
  };
  const auto clear_after = [&](const std::string& text) {
    review.passes_to_clear = parse_number(text, 1, 10'000);
  };
  flags.group(watch_group);
  flags.value("--interval", "T", "From the start of one round to that of the next (5m)",
              duration_into(options.interval));
  flags.value("--round-pairs", "N", "The most pairs that a device starts in one round (7)",
              number_into(options.round_pairs, 1, 1'000'000));
  flags.value("--round-time", "T", "After this time, a round starts no further pair (30s)",
              duration_into(options.round_time, Seconds{0.1}));
  flags.text("--history", "DIR", "The folder for the rounds (pairqual-runs)", review.history);
  flags.value("--keep", "T", "Older rounds are removed, and only their counts stay (7d)",
              duration_into(review.keep));
  flags.value("--since", "TIME|AGE", "Judge only the rounds since this time", since);
  flags.value("--clear-after", "N",
              "Passes in a row that clear a failed case (10, or more after a relapse)",
              clear_after);
  flags.value("--known-issues", "FILE", "A table of known faults, with expiry dates", known_issues);
  flags.text("--on-finding", "COMMAND",
             "Runs when a finding appears or clears, with it as JSON on its input",
             options.on_finding);
  flags.value("--listen", "ADDRESS:PORT",
              "Serve health checks, metrics and the report. A port alone means loopback", listen);
  flags.value("--stale-after", "T",
              "/readyz needs results newer than this (three turns of every pair)",
              duration_into(options.stale_after, Seconds{0.1}));
  flags.value("--alive-timeout", "T",
              "/healthz fails after this long without progress (5m, and one attempt)",
              duration_into(options.alive_timeout, Seconds{0.2}));
}

// Before parsing, since it decides which flags there are.
bool names_a_command(Arguments arguments) {
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    const std::string name = word.substr(0, word.find('='));
    if (contains(names("--", "--recipe", "--step"), name)) return true;
    if (name != "--config" || (name == word && at + 1 == arguments.size())) continue;
    const std::string path = name == word ? arguments[at + 1] : word.substr(name.size() + 1);
    // A pipe can be read only once.
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) continue;
    for (const ConfigEntry& entry : parse_config(read_text_file(path).text, path)) {
      if (entry.name == "recipe" || entry.name == "step") return true;
    }
  }
  return false;
}

bool chooses_cases(const GivenFlags& given) {
  return std::ranges::any_of(given, [](const GivenFlag& flag) {
    const std::string varied = flag.name == "--vary" ? lower_case(flag.value.value_or("")) : "";
    return varied.starts_with("op=") || varied.starts_with("chunk=") ||
           contains(names("--level", "--cases", "--case-file", "--op", "--size", "--qps", "--depth",
                          "--chunk"),
                    flag.name);
  });
}

RunOptions parse_watch_flags(Arguments arguments, WatchOptions& options) {
  const bool of_a_command = names_a_command(arguments);
  const FlagReader read = [&](Flags& flags, Arguments words) {
    flags.rename(
        "watch",
        "Test for ever, lightly, and keep a history: pairqual watch [FLAGS] [-- COMMAND...]\n"
        "With a command, it takes the flags of exec: see pairqual watch --help --");
    for (const char* of_one_run :
         {"--repeat", "--duration", "--time-limit", "--history", "--lock-timeout",
          "--stop-on-fault", "--out", "--resume", "--baseline", "--tolerance", "--same-folder"})
      flags.drop(of_one_run);
    declare_watch_flags(flags, options);
    GivenFlags given = flags.parse(words);
    // A round is recorded as the run that would repeat it.
    std::erase_if(given, [&](const GivenFlag& flag) {
      return flags.named(flag.name.substr(2), "").group == watch_group;
    });
    if (!of_a_command && !chooses_cases(given))
      set_from_file(flags.named("cases", ""), {.value = "put.1k,get.1k"}, "", given);
    return given;
  };
  RunOptions run =
      of_a_command ? parse_exec_flags_with(arguments, read) : parse_run_flags_with(arguments, read);
  if (!run.plan.load_cases().empty()) {
    throw InputError(fmt::format("{} loads the whole fabric, which a watcher does not; use run",
                                 run.plan.load_cases().front().name));
  }
  if (run.record.labels.contains(watch_label))
    throw InputError("--label: the watcher sets the label 'watch' itself");
  if (!options.on_finding.empty()) {
    std::erase_if(run.record.idle_flags,
                  [](const std::string& text) { return text.starts_with("--on-fault-timeout"); });
  }
  if (options.alive_timeout && !options.listen)
    run.record.idle_flags.emplace_back("--alive-timeout has no effect: there is no --listen");
  return run;
}

ExitCode run_watch(Arguments arguments) {
  arguments = without_appended_grant(arguments);
  RunOptions run;
  WatchOptions options;
  return run_in_job(
      arguments, [&] { return (run = parse_watch_flags(arguments, options)).fleet.host_name; },
      [&](Cluster& cluster) {
        return run.plan.dry_run ? conduct(cluster, run, nullptr) : watch(cluster, run, options);
      });
}

const Command watch_command{"watch", run_watch,
                            "Test for ever, lightly, and serve health checks and metrics"};

}  // namespace
}  // namespace pairqual
