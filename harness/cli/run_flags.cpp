#include <fmt/format.h>

#include <bit>

#include "base/sorted.hpp"
#include "harness/backends/backends.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/worker/needs.hpp"
#include "matrix/records/run_backend.hpp"

namespace pairqual {
namespace {

void declare_fault_flags(Flags& flags, RunOptions& options) {
  SupervisionSettings& supervision = options.fleet.supervision;
  flags.value("--stall-timeout", "T", "No completion and no new data for this long is a stall (2s)",
              duration_into(options.native.stall_timeout, Seconds{0.1}));
  flags.value("--error-wait", "T",
              "How long a pair's first stall waits for the device's own error (as long as its "
              "provider takes)",
              duration_into(options.native.error_wait));
  flags.value("--hang-timeout", "T",
              "A call that takes this long is a hang (5s, and more for large memory)",
              duration_into(supervision.hang_timeout, Seconds{0.5}));
  flags.values("--inject", "KIND:FROM:TO[:P]",
               "Inject a fault, such as stall:5:6; the run is marked synthetic",
               [&](const std::string& text) {
                 options.native.injections.push_back(InjectionRule::parse(text));
               });
}

void check_run_flags(const GivenFlags& given, const RunOptions& options) {
  check_backend_flags(given, backend_named(options.fleet.survey.backend));
  if (options.native.link.rdma_cm && (has_flag(given, "--sl") || has_flag(given, "--pkey-index"))) {
    throw InputError(
        "--sl and --pkey-index cannot be used with --rdma-cm, which takes both from the route");
  }
}

// A level holds only what the backend can run. A case that is named stays, and says why it cannot.
std::vector<Case> cases_to_run(const CaseFlags& flags, const Backend& backend) {
  std::vector<Case> cases = flags.chosen(Level::standard);
  if (flags.named() || backend.limits == nullptr) return cases;
  std::erase_if(cases, [&](const Case& workload) {
    Limits limits = *backend.limits;
    // This depth is the user's choice, which must not remove the case in silence.
    if (takes_bandwidth_shape(workload.name)) limits.queue_depth = UINT32_MAX;
    return unmet_need(workload, limits, false) ||
           (workload.counts_leaks && !limits.lists_resources);
  });
  return cases;
}

// A limit that no chosen case measures would be a check that cannot fail.
void check_limits_are_measured(const RunOptions& options) {
  const std::span cases = options.plan.pair_cases();
  if (options.native.limits.min_gbps && !any_measures(cases, Measure::bandwidth))
    throw InputError("--min-gbps needs a bandwidth case, such as bw.put");
  if (options.native.limits.max_latency_us && !any_measures(cases, Measure::latency))
    throw InputError("--max-latency-us needs a latency case, such as lat.put");
}

// Those that were not given are recorded too, since a later release may have other defaults.
void record_settings(const CaseFlags& cases, RunOptions& options) {
  const BandwidthShape& bandwidth = cases.bandwidth();
  const LinkSettings& link = options.native.link;
  std::map<std::string, std::string>& settings = options.record.settings;
  if (contains(options.record.workloads, Interned{soak_case_name},
               [](const Workload& one) { return one.variant.removed_from(one.case_name); }) ||
      std::ranges::any_of(options.native.injections,
                          [](const InjectionRule& rule) { return rule.probability < 1; })) {
    options.record.reproduce_flags.insert(options.record.reproduce_flags.end(),
                                          {"--seed", std::to_string(options.plan.seed)});
  }
  settings.insert({{"gid-index", "automatic"}, {"rdma-cm", "no"}});
  for (auto& [name, value] : std::map<std::string, std::string>{
           {"backend", options.fleet.survey.backend},
           {"mtu", link.mtu_bytes ? std::to_string(*link.mtu_bytes) : "automatic"},
           {"qp-timeout", std::to_string(link.qp_timeout)},
           {"retry-count", std::to_string(link.retry_count)},
           {"sl", std::to_string(link.service_level)},
           {"tclass", std::to_string(link.traffic_class)},
           {"pkey-index", link.pkey_index ? std::to_string(*link.pkey_index) : "automatic"},
           {"stall-timeout", format_duration(options.native.stall_timeout)},
           {"error-wait",
            options.native.error_wait ? format_duration(*options.native.error_wait) : "automatic"},
           {"hang-timeout", format_duration(options.fleet.supervision.hang_timeout)},

           {"bw-size", format_size(bandwidth.request_bytes)},
           {"bw-qps", std::to_string(bandwidth.queues)},
           {"bw-depth", std::to_string(bandwidth.depth)},
           {"bw-time", format_duration(bandwidth.time)}}) {
    settings[name] = value;
  }
  for (const VariedName& one : cases.varied()) {
    for (const std::string& name : {one.name, "bw-" + one.name}) {
      if (settings.contains(name)) settings[name] = "varied";
    }
  }
  // A simulated device stands for one that has them.
  const Backend& backend = backend_named(options.fleet.survey.backend);
  for (auto& [name, value] : settings) {
    if (!backend.synthetic && contains(backend.ignored_flags, "--" + name)) value = no_such_setting;
  }
}

}  // namespace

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
  flags.value("--pkey-index", "N", "P_Key index (the first key that both ends share)",
              [&](const std::string& text) {
                link.pkey_index = static_cast<std::uint16_t>(parse_number(text, 0, 65535));
              });
  flags
      .value("--no-relaxed-ordering,--disable_pcie_relaxed", "",
             "Keep PCIe writes in strict order in the bandwidth and load cases too",
             [&](const std::string&) { link.relaxed_ordering = false; })
      .takes = Flag::Takes::nothing;
  flags.toggle("-R,--rdma-cm", "Connect through rdma_cm (automatic for iWARP)", link.rdma_cm);
}

RunOptions parse_run_flags(Arguments arguments) {
  return parse_run_flags_with(arguments, &Flags::parse);
}

RunOptions parse_run_flags_with(Arguments arguments, const FlagReader& read) {
  RunOptions options;
  CaseFlags cases;
  Flags flags{
      "run",
      "Run verified transfers over a directed matrix of device pairs, alone or under mpirun."};
  declare_pair_flags(flags, options);
  declare_device_map_flag(flags, options.fleet);
  flags.group("Cases");
  cases.declare(flags);
  cases.declare_one_off(flags);
  cases.declare_memory(flags);
  cases.declare_vary(flags, options.record);
  flags.value("--isolate", "pair|case", "New worker processes for each pair or each case",
              enum_into<Isolation>(options.plan.isolation, "isolation"));
  declare_repetition_flags(flags, options);
  flags.group("Connections");
  declare_link_flags(flags, options.native.link);
  declare_collector_flags(flags, options);
  declare_fault_flags(flags, options);
  declare_speed_flags(flags, options.native.limits, options.record);
  flags.value("--max-latency-us", "X",
              "Fail a latency case whose median is over this: 5, or by rate: 200=6,400=5",
              rate_limit_into(options.native.limits.max_latency_us, RateLimit::Shares::refused));
  flags.value("--degraded-of-link", "F",
              "A pair is degraded below this fraction of what ports and PCIe allow (0.7)",
              decimal_into(options.record.degradation.of_link, 1));
  declare_output_flags(flags, options);
  const GivenFlags given = read(flags, arguments);

  take_plan_flags("run", given, options);
  check_run_flags(given, options);
  if (contains(cases.varied(), "memory", &VariedName::name))
    check_backend_flags({{.name = "--memory"}}, backend_named(options.fleet.survey.backend));
  plan_cases(cases_to_run(cases, backend_named(options.fleet.survey.backend)), cases, given,
             options);
  options.plan.cases_named = cases.named();
  options.plan.names_pkey =
      options.native.link.pkey_index || contains(cases.varied(), "pkey-index", &VariedName::name);
  options.native.spreads_over_bonds = !has_flag(given, "--bw-qps");
  check_limits_are_measured(options);
  record_settings(cases, options);
  warn_of_idle_flags(given, options);
  return options;
}

}  // namespace pairqual
