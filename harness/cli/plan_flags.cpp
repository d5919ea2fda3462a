#include <fmt/format.h>

#include "base/random.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/cli/pair_flags.hpp"
#include "harness/system/launcher.hpp"
#include "matrix/diff/diff.hpp"
#include "matrix/topology/name_patterns.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

void check_combinations(const GivenFlags& given) {
  if (has_flag(given, "--pair") && (has_flag(given, "--from") || has_flag(given, "--to"))) {
    throw InputError("give either --pair or --from and --to");
  }
  if (has_flag(given, "--tolerance") && !has_flag(given, "--baseline"))
    throw InputError("--tolerance needs --baseline, which gives the runs to compare with");
  for (const GivenFlag& flag : given) {
    // A second start is another job, with time limits of its own.
    if (contains(
            names("--host-name", "--dry-run", "--time-limit", "--lock-timeout", "--same-folder"),
            flag.name))
      continue;
    if (has_flag(given, "--resume") && flag.name != "--resume") {
      throw InputError(fmt::format(
          "{} cannot be used with --resume, which keeps the run's own flags", flag.name));
    }
    if (has_flag(given, "--baseline") &&
        !contains(names("--baseline", "--tolerance", "--out", "--label"), flag.name)) {
      throw InputError(fmt::format(
          "{} cannot be used with --baseline, which repeats that run's flags", flag.name));
    }
  }
}

std::vector<ExpectedDevices> parse_expected_devices(const std::string& text) {
  std::vector<ExpectedDevices> all;
  for (const std::string& term : split(text.empty() ? "," : text, ',')) {
    const std::size_t equals = term.find('=');
    ExpectedDevices expected;
    if (equals != std::string::npos) expected.link_layer = parse_link_layer(term.substr(0, equals));
    expected.count = static_cast<std::uint32_t>(
        parse_number(std::string{trim(term.substr(equals + 1))}, 1, 1'000'000));
    if (contains(all, expected.link_layer, &ExpectedDevices::link_layer))
      throw InputError(fmt::format("'{}' gives two numbers for the same devices", text));
    all.push_back(expected);
  }
  return all;
}

void record_flag(const GivenFlag& flag, RunOptions& options) {
  const auto add_to = [&](std::vector<std::string>& words) {
    // Joined only where the parser would otherwise take the value for a flag.
    const bool joined = flag.value && flag.value->starts_with('-');
    words.push_back(joined ? flag.name + "=" + *flag.value : flag.name);
    if (flag.value && !joined) words.push_back(*flag.value);
  };
  if (flag.name == "--config") return;  // the file may change; what it gave is recorded instead
  add_to(options.record.command);
  if (contains(names("--out", "--label", "--dry-run", "--seed"), flag.name)) return;
  if (flag.name == "--host-name") return add_to(options.record.reproduce_flags);
  std::string& value = options.record.settings[flag.name.substr(2)];
  value += (value.empty() ? "" : " ") + flag.value.value_or("yes");
  // These choose what runs or what is recorded, and leave the conditions of an attempt alone.
  constexpr auto of_the_plan =
      names("--devices", "--pair", "--from", "--to", "--pairs", "--groups", "--topology",
            "--link-layer", "--rate", "--expect-up", "--expect-devices", "--expect-hosts",
            "--level", "--cases", "--repeat", "--duration", "--retests", "--on-fault",
            "--on-fault-timeout", "--exhaustive", "--stop-on-fault", "--time-limit", "--history",
            "--lock-timeout", "--version-file", "--version-command", "--root");
  if (!contains(of_the_plan, flag.name)) add_to(options.record.reproduce_flags);
}

}  // namespace

void declare_pair_flags(Flags& flags, RunOptions& options) {
  flags.group("Devices and pairs");
  declare_fleet_flags(flags, options.fleet);
  PairRequest& pairs = options.plan.pairs;
  flags.value("--pair", "A,B", "Both directions of one pair", [&](const std::string& text) {
    std::tie(pairs.from, pairs.to) = parse_pair(text);
    pairs.both_ways = true;
  });
  flags.text("--from", "A", "Only requests that A posts", pairs.from);
  flags.text("--to", "B", "Only requests to B", pairs.to);
  flags.value("--pairs", "MODE,...",
              "all (default), intra-host, inter-host, rail, sample:K, loopback or @FILE",
              [&](const std::string& text) {
                pairs.modes = PairModes::parse(text);
                if (!pairs.modes.file.empty())
                  pairs.file_content = read_text_file(pairs.modes.file).text;
              });
  flags.text("--groups", "'0-3;4-7'", "No traffic crosses from one group to another", pairs.groups);
  flags.text("--topology", "FILE",
             "A table of device,rail,switch, Slurm's topology.conf or ibnetdiscover's output: for "
             "--pairs rail, maps and findings",
             options.fleet.topology);
  flags.value("--expect-devices", "N",
              "The run fails if a host has fewer devices: 8, or infiniband=8,ethernet=4",
              [&](const std::string& text) {
                options.fleet.expected_devices = parse_expected_devices(text);
              });
  flags.toggle("--expect-up", "The run fails if a port is down, unless it is a spare one",
               options.fleet.expects_up);
  flags.value("--expect-hosts", "N", "The run fails if it has fewer hosts",
              number_into(options.fleet.expected_hosts, 1, 1'000'000));
}

void declare_repetition_flags(Flags& flags, RunOptions& options) {
  flags.group("Repetition and time");
  flags.value("--repeat", "N", "Repetitions of the whole plan (1)",
              number_into(options.plan.repeat, 1, 1'000'000));
  flags.value("--duration", "T", "Keep repeating the plan for this long",
              duration_into(options.plan.duration));
  flags.value("--seed", "N", "Use the same data, samples and soak as an earlier run",
              number_into(options.plan.seed, 0, UINT64_MAX));
  flags.value("--retests", "N",
              "Retests of a pair's quickest failing case (2); 0 also turns off controls",
              number_into(options.plan.retests, 0, 1000));
  flags.toggle("--exhaustive", "Try every pair, even when the cause of its failure is known",
               options.plan.exhaustive);
  flags.value("--time-limit", "T",
              "End cleanly within this time; the quick cases run on every pair first",
              duration_into(options.plan.time_limit, Seconds{1}));
  flags.text("--history", "DIR",
             "Start with the pairs that the runs in this folder tested longest ago, and add this "
             "run to it",
             options.record.history);
  flags.value("--lock-timeout", "T", "How long to wait for devices that another run holds (5m)",
              duration_into(options.fleet.lock_timeout));
}

void declare_collector_flags(Flags& flags, RunOptions& options) {
  flags.group("Faults");
  SupervisionSettings& supervision = options.fleet.supervision;
  flags.text("--on-fault", "COMMAND", "Runs at each end of a fault, before anything is released",
             supervision.collector);
  flags.text("--before", "COMMAND", "Runs at each end before each attempt", supervision.before);
  flags.text("--after", "COMMAND", "Runs at each end after each attempt", supervision.after);
  flags.value("--on-fault-timeout", "T", "The deadline of each of those three (30s)",
              duration_into(supervision.collector_timeout, Seconds{0.1}));
  flags.toggle("--stop-on-fault", "End the run at the first fault", options.plan.stop_on_fault);
  flags.value("--rank-timeout", "T", "A rank that sends nothing for this long counts as lost (20s)",
              duration_into(supervision.rank_timeout, Seconds{2}));
}

void declare_speed_flags(Flags& flags, SpeedLimits& limits, RecordOptions& record) {
  flags.group("Speed");
  flags.value("--min-gbps", "X",
              "Fail a bandwidth case that is slower than this: 370, or 90% of the slower port's "
              "rate, or by rate: 200=185,400=370",
              rate_limit_into(limits.min_gbps, RateLimit::Shares::allowed));
  flags.value("--degraded-of-median", "F",
              "A pair is degraded below this fraction of the median of similar pairs (0.7)",
              decimal_into(record.degradation.of_median, 1));
  flags.toggle("--strict", "A degraded pair fails the run", record.strict);
}

void declare_output_flags(Flags& flags, RunOptions& options) {
  flags.group("Output");
  flags.text("--out", "DIR",
             "The run directory, which must be new or empty (pairqual-runs/TIME-ID)",
             options.record.out);
  flags.text("--resume", "DIR", "Finish a run that ended early, with its own flags",
             options.record.resume);
  flags.text("--baseline", "RUN",
             "Repeat that run's flags, plan and seed, then compare. For a folder: repeat its "
             "latest run, and compare with all like it",
             options.record.baseline);
  flags.value("--tolerance", "PERCENT",
              "With --baseline: how much worse a bandwidth or latency may be (10%)",
              [&](const std::string& text) { options.record.tolerance = parse_tolerance(text); });
  flags.toggle("--dry-run", "Print the plan, its memory and its estimated time",
               options.plan.dry_run);
  flags.values("--label", "KEY=VALUE", "Kept with the run, for filtering a history",
               [&](const std::string& text) {
                 const auto [key, value] = split_at_equals(text, "KEY=VALUE");
                 options.record.labels[key] = value;
               });
  flags.value("--config", "FILE",
              "Lines of NAME = VALUE for any flag; the command line has priority",
              [](const std::string&) {});
}

void take_plan_flags(std::string_view command, const GivenFlags& given, RunOptions& options) {
  check_combinations(given);
  if (options.plan.duration && options.plan.time_limit &&
      options.plan.duration >= options.plan.time_limit) {
    throw InputError("--duration must be shorter than --time-limit");
  }
  for (const ExpectedDevices expected : options.fleet.expected_devices) {
    if (expected.link_layer && command == "exec")
      throw InputError(
          "--expect-devices: the labels of exec have no link layer; give only a number");
  }
  if (!has_flag(given, "--seed")) options.plan.seed = fresh_seed();
  options.record.command = {"pairqual", std::string{command}};
  for (const GivenFlag& flag : given) record_flag(flag, options);
  options.record.launcher = launcher_words();
  apply_queue(options.fleet, options.plan.pairs);
  options.record.labels.merge(job_labels());
  options.record.settings.insert({"pairs", "all"});
  options.record.settings["retests"] = std::to_string(options.plan.retests);
  if (!options.plan.pairs.groups.empty())
    options.record.settings["groups"] = options.plan.pairs.groups;
}

}  // namespace pairqual
