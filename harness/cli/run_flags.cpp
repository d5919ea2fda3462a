#include "harness/cli/run_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/files.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "harness/cli/case_flags.hpp"
#include "harness/cli/fleet_flags.hpp"

namespace pairqual {
namespace {

template <class Number>
Flags::Setter number_into(Number& into, std::uint64_t least, std::uint64_t most) {
  return [&into, least, most](const std::string& text) {
    into = static_cast<Number>(parse_number(text, least, most));
  };
}

template <class Decimal>
Flags::Setter decimal_into(Decimal& into, double most) {
  return [&into, most](const std::string& text) { into = parse_decimal(text, 0, most); };
}

template <class Duration>
Flags::Setter duration_into(Duration& into, Seconds least = {}) {
  return [&into, least](const std::string& text) {
    into = parse_duration(text);
    if (into < least)
      throw InputError(
          fmt::format("'{}' is under the least allowed, {}", text, format_duration(least)));
  };
}

void declare_pair_flags(Flags& flags, PairRequest& pairs) {
  flags.value("--pair", "A,B", "Both directions of one pair", [&](const std::string& text) {
    const std::vector<std::string> ends = split(text, ',');
    if (ends.size() != 2 || trim(ends[0]).empty() || trim(ends[1]).empty()) {
      throw InputError(fmt::format("'{}' is not two devices, such as mlx5_0,mlx5_1 or 5,6", text));
    }
    pairs.from = ends[0];
    pairs.to = ends[1];
    pairs.both_ways = true;
  });
  flags.text("--from", "A", "Only requests that A posts", pairs.from);
  flags.text("--to", "B", "Only requests to B", pairs.to);
  flags.value("--pairs", "MODE,...",
              "all (default), intra-host, inter-host, rail, sample:K, loopback or @FILE",
              [&](const std::string& text) {
                pairs.modes = PairModes::parse(text);
                if (!pairs.modes.file.empty())
                  pairs.file_content = read_input_file(pairs.modes.file);
              });
  flags.text("--groups", "'0-3;4-7'", "No traffic crosses from one group to another", pairs.groups);
}

void declare_repetition_flags(Flags& flags, RunOptions& options) {
  flags.value("--repeat", "N", "Rounds of the whole plan (1)",
              number_into(options.repeat, 1, 1'000'000));
  flags.value("--duration", "T", "Go on with further rounds for this long",
              duration_into(options.duration));
  flags.value("--seed", "N", "Replays the data, the samples and the soak of an earlier run",
              number_into(options.seed, 0, UINT64_MAX));
  flags.value("--retests", "N",
              "Retests of a pair's cheapest failing case (2); 0 also runs no controls",
              number_into(options.retests, 0, 1000));
  flags.value("--isolate", "pair|case", "Fresh worker processes for each pair or each case",
              [&](const std::string& text) {
                options.isolation = parse_enum<Isolation>("isolation", text);
              });
}

void declare_link_flags(Flags& flags, LinkSettings& link) {
  flags.value("-m,--mtu", "BYTES", "256, 512, 1024, 2048 or 4096 (the smaller of the two ports')",
              [&](const std::string& text) {
                const std::uint64_t bytes = parse_size(text);
                if (bytes < 256 || bytes > 4096 || !std::has_single_bit(bytes)) {
                  throw_unknown("MTU", text, names("256", "512", "1024", "2048", "4096"));
                }
                link.mtu_bytes = static_cast<std::uint32_t>(bytes);
              });
  flags.value("-u,--qp-timeout", "N", "The ACK timeout, 4.096 us x 2^N (14)",
              number_into(link.qp_timeout, 0, 31));
  flags.value("--retry-count", "N", "Retries before a request fails (6)",
              number_into(link.retry_count, 0, 7));
  flags.value("--sl", "N", "Service level (0)", number_into(link.service_level, 0, 15));
  flags.value("--tclass", "N", "Traffic class (0)", number_into(link.traffic_class, 0, 255));
  flags.value("--pkey-index", "N", "P_Key index (0)", number_into(link.pkey_index, 0, 65535));
  flags.toggle("-R,--rdma-cm", "Connect through rdma_cm (automatic for iWARP)", link.rdma_cm);
}

void declare_fault_flags(Flags& flags, RunOptions& options) {
  SupervisionSettings& supervision = options.supervision;
  flags.value("--stall-timeout", "T", "No completion and no new data for this long is a stall (2s)",
              duration_into(options.stall_timeout, Seconds{0.1}));
  flags.value("--error-wait", "T",
              "How long a pair's first stall waits for the device's own error (3s)",
              duration_into(options.error_wait));
  flags.value("--hang-timeout", "T",
              "A call that takes this long is a hang (5s, and more for large memory)",
              duration_into(supervision.hang_timeout, Seconds{0.5}));
  flags.value("--rank-timeout", "T", "A rank that is silent for this long is lost (20s)",
              duration_into(supervision.rank_timeout, Seconds{2}));
  flags.text("--on-fault", "COMMAND", "Runs at each end of a fault, while the queues still exist",
             supervision.collector);
  flags.value("--on-fault-timeout", "T", "Its deadline (30s)",
              duration_into(supervision.collector_timeout, Seconds{0.1}));
  flags.toggle("--stop-on-fault", "End the run at the first fault", options.stop_on_fault);
  flags
      .value("--inject", "KIND:FROM:TO[:P]",
             "Plant a fault, such as stall:5:6; the run is marked synthetic",
             [&](const std::string& text) {
               options.injections.push_back(InjectionRule::parse(text));
             })
      .takes = Flag::Takes::many_values;
}

void declare_verdict_flags(Flags& flags, RunOptions& options) {
  flags.value("--min-gbps", "X", "Fail a bandwidth case under this",
              decimal_into(options.min_gbps, 1e6));
  flags.value("--max-latency-us", "X", "Fail a latency case whose median is over this",
              decimal_into(options.max_latency_us, 1e9));
  flags.value("--degraded-of-median", "F",
              "Degraded under this fraction of like pairs' median (0.7)",
              decimal_into(options.degradation.of_median, 1));
  flags.value("--degraded-of-link", "F",
              "Degraded under this fraction of what ports and PCIe allow (0.7)",
              decimal_into(options.degradation.of_link, 1));
  flags.toggle("--strict", "A degraded pair fails the run", options.strict);
}

void declare_output_flags(Flags& flags, RunOptions& options) {
  flags.text("--out", "DIR",
             "The run directory, which must be new or empty (pairqual-runs/TIME-ID)", options.out);
  flags.text("--resume", "DIR", "Finish a run that ended early, with its own flags",
             options.resume);
  flags.text("--baseline", "RUN", "Repeat that run's flags, plan and seed, then compare",
             options.baseline);
  flags.toggle("--dry-run", "Print the plan, its memory and its estimated time", options.dry_run);
  flags
      .value("--label", "KEY=VALUE", "Kept with the run, for filtering a history",
             [&](const std::string& text) {
               const std::size_t equals = text.find('=');
               if (equals == 0 || equals == std::string::npos)
                 throw InputError(fmt::format("'{}' is not KEY=VALUE", text));
               options.labels[text.substr(0, equals)] = text.substr(equals + 1);
             })
      .takes = Flag::Takes::many_values;
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> list) {
  return std::ranges::find(list, name) != list.end();
}

void check_combinations(const GivenFlags& given, const RunOptions& options) {
  const auto has = [&](std::string_view name) {
    return std::ranges::find(given, name, &GivenFlag::name) != given.end();
  };
  if (has("--pair") && (has("--from") || has("--to")))
    throw InputError("give either --pair or --from and --to");
  if (options.survey.backend == Backend::verbs && has("--sim-devices"))
    throw InputError("--sim-devices needs --backend sim");
  if (options.survey.backend == Backend::sim && options.link.rdma_cm)
    throw InputError("--rdma-cm needs --backend verbs");
  if (options.link.rdma_cm && (has("--sl") || has("--pkey-index"))) {
    throw InputError(
        "--sl and --pkey-index cannot go with --rdma-cm, which takes both from the route");
  }
  for (const GivenFlag& flag : given) {
    if (has("--resume") && !is_among(flag.name, {"--resume", "--host-name", "--dry-run"})) {
      throw InputError(
          fmt::format("{} cannot go with --resume, which keeps the run's own flags", flag.name));
    }
    if (has("--baseline") &&
        !is_among(flag.name, {"--baseline", "--host-name", "--dry-run", "--out", "--label"})) {
      throw InputError(
          fmt::format("{} cannot go with --baseline, which repeats that run's flags", flag.name));
    }
  }
}

// A limit that no chosen case measures would be a check that cannot fail.
void check_limits_are_measured(const RunOptions& options) {
  const auto measures = [&](Measure what) {
    return std::ranges::any_of(options.cases, [&](const Case& workload) {
      return std::ranges::any_of(workload.steps,
                                 [&](const Step& step) { return step.posting.measure == what; });
    });
  };
  if (options.min_gbps && !measures(Measure::bandwidth))
    throw InputError("--min-gbps needs a bandwidth case, such as bw.put");
  if (options.max_latency_us && !measures(Measure::latency))
    throw InputError("--max-latency-us needs a latency case, such as lat.put");
}

void record_settings(const GivenFlags& given, const BandwidthShape& bandwidth,
                     RunOptions& options) {
  const LinkSettings& link = options.link;
  std::map<std::string, std::string>& settings = options.settings;
  for (const GivenFlag& flag : given) {
    if (is_among(flag.name, {"--out", "--label", "--dry-run", "--seed", "--host-name"})) continue;
    std::string& value = settings[flag.name.substr(2)];
    value += (value.empty() ? "" : " ") + flag.value.value_or("yes");
    if (is_among(flag.name, {"--devices", "--pair", "--from", "--to", "--pairs", "--groups",
                             "--level", "--cases", "--repeat", "--duration", "--retests",
                             "--on-fault", "--on-fault-timeout", "--stop-on-fault"})) {
      continue;
    }
    options.reproduce_flags.push_back(flag.name);
    if (flag.value) options.reproduce_flags.push_back(*flag.value);
  }
  if (std::ranges::find(options.cases, soak_case_name, &Case::name) != options.cases.end()) {
    options.reproduce_flags.insert(options.reproduce_flags.end(),
                                   {"--seed", std::to_string(options.seed)});
  }
  settings.insert({{"gid-index", "automatic"}, {"rdma-cm", "no"}, {"pairs", "all"}});
  for (auto& [name, value] : std::map<std::string, std::string>{
           {"backend", std::string{name_of(options.survey.backend)}},
           {"mtu", link.mtu_bytes ? std::to_string(*link.mtu_bytes) : "automatic"},
           {"qp-timeout", std::to_string(link.qp_timeout)},
           {"retry-count", std::to_string(link.retry_count)},
           {"sl", std::to_string(link.service_level)},
           {"tclass", std::to_string(link.traffic_class)},
           {"pkey-index", std::to_string(link.pkey_index)},
           {"stall-timeout", format_duration(options.stall_timeout)},
           {"error-wait", format_duration(options.error_wait)},
           {"hang-timeout", format_duration(options.supervision.hang_timeout)},
           {"retests", std::to_string(options.retests)},
           {"bw-size", format_size(bandwidth.request_bytes)},
           {"bw-qps", std::to_string(bandwidth.queues)},
           {"bw-depth", std::to_string(bandwidth.depth)},
           {"bw-time", format_duration(bandwidth.time)}}) {
    settings[name] = value;
  }
}

}  // namespace

RunOptions parse_run_flags(Arguments arguments) {
  RunOptions options{.command = {"pairqual", "run"}, .seed = fresh_seed()};
  options.command.insert(options.command.end(), arguments.begin(), arguments.end());
  CaseFlags cases;
  Flags flags{
      "run",
      "Run verified transfers over a directed matrix of device pairs, alone or under mpirun."};
  flags.group("Devices and pairs");
  declare_fleet_flags(flags, options);
  declare_pair_flags(flags, options.pairs);
  flags.group("Cases");
  cases.declare(flags);
  cases.declare_one_off(flags);
  declare_repetition_flags(flags, options);
  flags.group("Connections");
  declare_link_flags(flags, options.link);
  flags.group("Faults");
  declare_fault_flags(flags, options);
  flags.group("Speed");
  declare_verdict_flags(flags, options);
  flags.group("Output");
  declare_output_flags(flags, options);
  const GivenFlags given = flags.parse(arguments);

  check_combinations(given, options);
  options.cases = cases.chosen(Level::standard);
  options.cases_named = cases.named();
  check_limits_are_measured(options);
  record_settings(given, cases.bandwidth(), options);
  return options;
}

}  // namespace pairqual
