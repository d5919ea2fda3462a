// Warns of flags that change nothing in the run at hand.
#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/system/launcher.hpp"

namespace pairqual {
namespace {

using FlagNames = std::span<const std::string_view>;

class IdleFlags {
 public:
  IdleFlags(const GivenFlags& given, RecordOptions& record) : given_{given}, record_{record} {}

  // A --config file serves many commands, so what only it gives is expected to be idle in some.
  void warn(FlagNames flags, std::string_view why, bool also_from_config = false) const {
    std::vector<std::string> idle;
    for (const GivenFlag& flag : given_) {
      if ((flag.typed || also_from_config) && contains(flags, flag.name)) add_once(idle, flag.name);
    }
    if (idle.empty()) return;
    record_.idle_flags.push_back(fmt::format("{} {} no effect: {}",
                                             list_in_words(idle, idle.size()),
                                             idle.size() == 1 ? "has" : "have", why));
  }

  void warn_of_varied(std::string_view flag, std::string_view why) const {
    const std::string name{flag.substr(2)};
    const auto has_it = [&](const Workload& one) { return one.variant.values().contains(name); };
    if (std::ranges::any_of(record_.workloads, has_it))
      record_.idle_flags.push_back(fmt::format("--vary {} has no effect: {}", name, why));
  }

 private:
  const GivenFlags& given_;
  RecordOptions& record_;
};

void warn_of_idle_exec_flags(const IdleFlags& idle, const RunOptions& options) {
  if (options.record.resume.empty()) idle.warn(names("--same-folder"), "there is no --resume");
  if (options.exec.server.empty()) idle.warn(names("--server-timeout"), "there is no --server");
  if (options.exec.patterns.fault.empty())
    idle.warn(names("--fault-grace"), "there is no --fault-pattern");
  if (!options.exec.patterns.gives_a_speed()) {
    idle.warn(names("--bandwidth-unit", "--degraded-of-median", "--strict"),
              "without --bandwidth-pattern, no speed is known");
  } else if (options.exec.patterns.bandwidth.empty()) {
    idle.warn(names("--bandwidth-unit"), "there is no --bandwidth-pattern");
  }
  if (options.exec.patterns.gives_a_speed() && options.plan.retests == 0) {
    idle.warn(names("--degraded-of-median", "--strict"),
              "with --retests 0, no slow result is confirmed");
  }
  if (!options.plan.pairs.modes.sample)
    idle.warn(names("--seed"), "in exec, it only chooses the pairs of --pairs sample:K");
}

void warn_of_idle_case_flags(const IdleFlags& idle, const RunOptions& options) {
  const std::vector<Case>& cases = options.plan.cases;
  const auto runs = [&](const auto& is_wanted) { return std::ranges::any_of(cases, is_wanted); };
  if (!runs([](const Case& one) { return one.origin == Origin::flags; })) {
    idle.warn(names("--op", "--size", "--qps", "--depth", "--chunk"),
              "--cases leaves out the one transfer of your own. Remove --cases, or add that "
              "case's name to it; to shape bw.* and load.*, use --bw-size, --bw-qps and --bw-depth",
              true);
  }
  if (!runs([](const Case& one) { return one.origin == Origin::file; }))
    idle.warn(names("--case-file"), "--cases selects none of its cases");
  if (!runs([](const Case& one) {
        return one.origin == Origin::catalogue && takes_bandwidth_shape(one.name);
      })) {
    idle.warn(names("--bw-size", "--bw-qps", "--bw-depth", "--bw-time"),
              "no bw.*, load.* or stream.verified case runs");
  }
  if (!runs(only_sends_at_full_speed))
    idle.warn(names("--no-relaxed-ordering"), "no case measures only bandwidth");
  if (!runs(is_measured)) idle.warn(names("--degraded-of-median"), "no case measures a speed");
  if (!any_measures(options.plan.pair_cases(), Measure::bandwidth))
    idle.warn(names("--degraded-of-link"), "no case measures the bandwidth of single pairs");
  // Repetitions can confirm a slow result too.
  if (options.plan.retests == 0 && options.plan.repeat == 1 && !options.plan.duration) {
    idle.warn(names("--strict", "--degraded-of-median", "--degraded-of-link"),
              "with --retests 0, no slow result is confirmed. Only a link that goes down can "
              "still make a pair degraded");
  }

  const Backend& backend = backend_named(options.fleet.survey.backend);
  idle.warn(backend.ignored_flags, fmt::format("--backend {} has no such setting", backend.name));
  for (const std::string_view flag : backend.ignored_flags) {
    idle.warn_of_varied(flag, fmt::format("--backend {} has no such setting", backend.name));
  }
  if (!backend.needs_locks)
    idle.warn(names("--lock-timeout"), fmt::format("--backend {} takes no locks", backend.name));
}

}  // namespace

void warn_of_idle_flags(const GivenFlags& given, RunOptions& options) {
  const IdleFlags idle{given, options.record};
  const SupervisionSettings& supervision = options.fleet.supervision;
  if ((supervision.collector + supervision.before + supervision.after).empty())
    idle.warn(names("--on-fault-timeout"), "there is no --on-fault, --before or --after");
  if (!under_a_launcher()) idle.warn(names("--rank-timeout"), "no launcher started this run");
  options.plan.command ? warn_of_idle_exec_flags(idle, options)
                       : warn_of_idle_case_flags(idle, options);
}

}  // namespace pairqual
