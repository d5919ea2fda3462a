#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/regex.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/cli/recipe.hpp"
#include "harness/cli/vary_flag.hpp"
#include "harness/conductor/command_files.hpp"
#include "harness/exec/command_words.hpp"

namespace pairqual {
namespace {

void check_output_pattern(const std::string& text, RunOptions& options) {
  if (text.empty()) throw InputError("the pattern is empty");
  const Regex regex{text, Regex::Reading::posix};
  if (regex.escape_unknown_to_grep().empty()) return;
  options.record.notices.push_back(
      fmt::format("in the pattern '{}', {} is an escape, as in Perl; grep -E and earlier releases "
                  "of pairqual read it as plain text",
                  text, regex.escape_unknown_to_grep()));
}

double gbps_per(const std::string& unit) {
  constexpr auto units = names("Gb/s", "Mb/s", "GB/s", "MB/s", "MiB/s");
  constexpr std::array gbps{1.0, 1e-3, 8.0, 8e-3, 8e-9 * 1024 * 1024};
  const auto* const found = std::ranges::find(units, unit);
  if (found == units.end()) throw_unknown("unit", unit, units);
  return gbps.at(static_cast<std::size_t>(found - units.begin()));
}

ProgramStep parse_step(const std::string& text) {
  const auto [name, command] = split_at_equals(text, "NAME=COMMAND");
  const auto is_plain = [](char c) {
    return is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
  };
  if (!std::ranges::all_of(name, is_plain))
    throw InputError(fmt::format("the name '{}' may hold only letters, digits and ._-", name));
  return {name, split_words(command)};
}

void declare_command_flags(Flags& flags, RunOptions& options, std::string& name) {
  ExecOptions& exec = options.exec;
  flags.group("The command");
  declare_recipe_flag(flags);
  flags.text("--name", "NAME",
             "The case's name (default: the program's). Commands with one --name are one test",
             name);
  flags.value("--default-name", "NAME",
              "The case's name if there is no --name. Each command stays a test of its own",
              [&](const std::string& text) {
                if (name.empty()) name = text;
              });
  flags.value("--timeout", "T", "After this time, all its processes are ended (5m)",
              duration_into(options.plan.command->timeout, Seconds{0.1}));
  flags.values("--step", "NAME=COMMAND",
               "In place of -- COMMAND: several programs, in this order on each pair",
               [&](const std::string& text) { exec.steps.push_back(parse_step(text)); });
  flags.toggle("--undirected", "Both ends send, so each pair runs once",
               options.plan.pairs.undirected);
  flags.toggle("--one-at-a-time", "A machine runs one pair at a time, as fixed ports need",
               exec.one_at_a_time);
  flags.value("--server", "COMMAND",
              "Started first, on the target's host; {port} is a free TCP port there",
              [&](const std::string& text) { exec.server = split_words(text); });
  flags.value("--server-ready", "SIGN",
              "port (default: it listens on {port}), port:N, output:PATTERN or delay:T",
              [&](const std::string& text) {
                exec.readiness = Readiness::parse(text);
                if (!exec.readiness.pattern.empty())
                  check_output_pattern(exec.readiness.pattern, options);
              });
  flags.value("--server-timeout", "T", "How long it may take to get ready (30s)",
              duration_into(exec.server_timeout, Seconds{0.1}));
}

void declare_pattern_flags(Flags& flags, RunOptions& options) {
  ExecOptions& exec = options.exec;
  OutputPatterns& patterns = exec.patterns;
  const auto pattern_into = [&options](std::string& into) {
    return [&](const std::string& text) { check_output_pattern(into = text, options); };
  };
  flags.group("Its output (regular expressions, matched against each line)");
  flags.value("--skip-pattern", "RE", "A matching line means that a test was skipped",
              pattern_into(patterns.skip));
  flags.values("--allow-skip", "GLOB", "A test with such a name may be skipped, as Suite.Large*",
               [&](const std::string& text) {
                 if (trim(text).empty()) throw InputError("the name is empty");
                 for (const std::string& glob : split(text, ','))
                   patterns.allowed_skips.emplace_back(trim(glob));
               });
  flags.value("--pass-pattern", "RE", "To pass, the program must print a matching line",
              pattern_into(patterns.pass));
  flags.value("--fault-pattern", "RE", "A matching line is a failure; the first one is the reason",
              pattern_into(patterns.fault));
  flags.value("--fault-grace", "T",
              "How long the program may live after that line and the collector (5s)",
              duration_into(exec.fault_grace));
  flags.value("--server-pass-pattern", "RE", "To pass, the server must print a matching line",
              pattern_into(exec.server_pass_pattern));
  flags.value("--error-pattern", "RE", "A matching line means that it could not test the pair",
              pattern_into(patterns.error));
  flags.value("--bandwidth-pattern", "RE", "Its first group is the bandwidth",
              pattern_into(patterns.bandwidth));
  flags.value("--bandwidth-unit", "UNIT", "Gb/s (default), Mb/s, GB/s, MB/s or MiB/s",
              [&](const std::string& text) { exec.gbps_per_unit = gbps_per(text); });
  flags.value("--latency-pattern", "RE", "Its first group is the latency in microseconds",
              pattern_into(patterns.latency));
  flags.value("--size-pattern", "RE",
              "Its first group is the bytes of a table's row; each row is then a result",
              pattern_into(patterns.size));
  flags.values("--replaces-pattern", "RE",
               "An earlier run's pattern that you changed on purpose; passes count without it",
               [](const std::string&) {});  // a history reads it from the stored command
  flags.values("--version-pattern", "NAME=RE", "Its first group is that component's version",
               [&](const std::string& text) {
                 const auto [name, pattern] = split_at_equals(text, "NAME=PATTERN");
                 check_output_pattern(patterns.versions[name] = pattern, options);
               });
}

// With --device auto, a queue appends its grant to the job's command line, and so to the user's.
void drop_appended_grant(std::vector<std::string>& words, std::vector<std::string>& notices) {
  if (words.size() < 3 || !ends_with_the_grant(words)) return;
  notices.push_back(
      fmt::format("'--device {}' seems to come from the queue, so it is not passed to the command",
                  words.back()));
  words.resize(words.size() - 2);
}

bool asks_for_an_address(const std::vector<std::string>& words) {
  const std::string text = join(words, " ");
  return text.find("{initiator_ip}") != std::string::npos ||
         text.find("{target_ip}") != std::string::npos;
}

void check_command(const GivenFlags& given, const RunOptions& options) {
  const ExecOptions& exec = options.exec;
  std::vector<std::string> words = options.plan.command->words;
  if (!words.empty() && !exec.steps.empty())
    throw InputError("give either --step or a command after --, and not both");
  for (const ProgramStep& step : exec.steps)
    words.insert(words.end(), step.words.begin(), step.words.end());
  if (words.empty() && options.record.resume.empty() && options.record.baseline.empty()) {
    throw InputError("no command given: pairqual exec [FLAGS] -- COMMAND...");
  }
  if (!words.empty() && !(options.record.resume + options.record.baseline).empty()) {
    throw InputError("--resume and --baseline use the stored run's command; do not give another");
  }
  if (exec.server.empty() && (has_flag(given, "--server-ready") || uses_port(words))) {
    throw InputError("--server-ready and {port} need --server");
  }
  if (!exec.server.empty() && !has_flag(given, "--server-ready") && !uses_port(exec.server)) {
    throw InputError(
        "say how the server shows that it is ready: give it {port}, or add --server-ready");
  }
  if (exec.limits.min_gbps && exec.patterns.bandwidth.empty())
    throw InputError("--min-gbps needs --bandwidth-pattern");
  if (exec.limits.max_latency_us && exec.patterns.latency.empty())
    throw InputError("--max-latency-us needs --latency-pattern");
  if (!exec.patterns.size.empty() && !exec.patterns.gives_a_speed())
    throw InputError("--size-pattern needs --bandwidth-pattern or --latency-pattern");
  if (exec.server.empty() && !exec.server_pass_pattern.empty())
    throw InputError("--server-pass-pattern needs --server");
}

void warn_of_unknown_placeholders(const VariedNames& varied, RunOptions& options) {
  for (const std::vector<std::string>& program : programs_of(options)) {
    for (const std::string& word : unknown_placeholders(program)) {
      if (!contains(varied, word.substr(1, word.size() - 2), &VariedName::name))
        add_once(options.record.notices, word + " is no placeholder, and is passed on as it is");
    }
  }
}

void warn_of_a_late_timeout(RunOptions& options) {
  const PlanOptions& plan = options.plan;
  if (!plan.time_limit || plan.command->timeout < plan.end_of_attempts()) return;
  options.record.notices.push_back(fmt::format(
      "--timeout {} does not fit in --time-limit {}, so a hang can fail only if this test has "
      "passed before, in this run or in --history; give a shorter --timeout",
      format_duration(plan.command->timeout), format_duration(*plan.time_limit)));
}

// A report shows a test as CASE/Suite.Test, or CASE/STEP/Suite.Test, and users copy that.
void accept_full_test_names(const std::string& case_name, ExecOptions& exec) {
  for (std::string& glob : exec.patterns.allowed_skips) {
    if (!glob.starts_with(case_name + "/")) continue;
    glob.erase(0, case_name.size() + 1);
    const std::string step = glob.substr(0, glob.find_first_of("#/"));
    if (contains(exec.steps, step, &ProgramStep::name)) glob.erase(0, glob.find('/') + 1);
  }
}

}  // namespace

RunOptions parse_exec_flags(Arguments arguments) {
  return parse_exec_flags_with(arguments, &Flags::parse);
}

RunOptions parse_exec_flags_with(Arguments arguments, const FlagReader& read) {
  RunOptions options{.fleet = {.survey = {.backend = ""}},
                     .plan = {.cases_named = true, .command = UserCommand{}}};
  std::vector<std::string>& words = options.plan.command->words;
  ExecOptions& exec = options.exec;
  std::string name;
  VariedNames varied;
  Flags flags{"exec",
              "Run your own program for each pair: pairqual exec [FLAGS] -- COMMAND...\n"
              "In its arguments {initiator}, {target}, {initiator_host}, {target_host} and {out} "
              "are replaced. No shell is involved."};
  declare_pair_flags(flags, options);
  for (const char* native : {"--backend", "--provider", "--sim-devices", "--gid-index",
                             "--link-layer", "--rate", "--subnet", "--interface", "--expect-up"})
    flags.drop(native);
  flags.toggle("--verbs-devices", "The labels are verbs devices, and are chosen as in run",
               options.fleet.verbs_labels);
  declare_device_map_flag(flags, options.fleet);
  declare_command_flags(flags, options, name);
  declare_vary_flag(flags, "Run it with each of these values as {NAME}; 2..8M doubles", varied,
                    options.record);
  declare_pattern_flags(flags, options);
  declare_repetition_flags(flags, options);
  declare_collector_flags(flags, options);
  declare_speed_flags(flags, exec.limits, options.record);
  flags.value("--max-latency-us", "X",
              "Fail an attempt whose latency is over this: 5, or by rate: 200=6,400=5",
              rate_limit_into(exec.limits.max_latency_us, RateLimit::Shares::refused));
  declare_output_flags(flags, options);
  flags.toggle("--same-folder", "For --resume of an older release's run: it was started here",
               options.record.same_folder);
  const auto divider = std::ranges::find(arguments, "--");
  GivenFlags given = read(flags, {arguments.begin(), divider});
  if (divider != arguments.end()) words.assign(divider + 1, arguments.end());

  drop_appended_grant(words, options.record.notices);
  apply_recipe(flags, given, words);
  exec.steps.clear();  // a recipe may have built a command around each
  for (const GivenFlag& flag : given) {
    if (flag.name == "--step") exec.steps.push_back(parse_step(flag.value.value()));
  }
  warn_of_unknown_placeholders(varied, options);
  warn_of_a_late_timeout(options);
  check_command(given, options);
  options.fleet.needs_addresses = std::ranges::any_of(programs_of(options), asks_for_an_address);
  take_plan_flags("exec", given, options);
  options.record.command.emplace_back("--");
  options.record.command.insert(options.record.command.end(), words.begin(), words.end());
  options.record.settings["command"] = join(words, " ");
  if (name.empty() && !words.empty()) name = std::filesystem::path{words.front()}.filename();
  if (name.empty()) name = join(texts_of(exec.steps, &ProgramStep::name), "+");
  if (name == device_check_case)
    throw InputError("--name: device.check is reserved for pairqual's own check");
  options.plan.cases = {{.name = name}};
  options.record.workloads = {command_workload(
      name, options.record.settings, options.record.command, process_environment(), look_at_path)};
  vary_command(varied, options);
  accept_full_test_names(name, exec);
  for (const auto& entry : options.plan.varied) accept_full_test_names(entry.first, exec);
  warn_of_idle_flags(given, options);
  return options;
}

}  // namespace pairqual
