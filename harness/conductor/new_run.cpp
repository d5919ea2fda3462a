#include "harness/conductor/new_run.hpp"

#include <fmt/format.h>

#include "base/random.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/backends/backends.hpp"
#include "harness/conductor/command_files.hpp"
#include "harness/runners/speed_limits.hpp"
#include "matrix/records/memory_choice.hpp"

namespace pairqual {
namespace {

// 20261109-032800-a41f3c
std::string new_run_id(Timestamp time) {
  std::string digits = format_time(time).substr(0, 19);
  std::erase_if(digits, [](char c) { return c == '-' || c == ':'; });
  return fmt::format("{}-{}-{:06x}", digits.substr(0, 8), digits.substr(9),
                     fresh_seed() & 0xffffffU);
}

std::string what_is_tested(const RunOptions& options, const Fleet& fleet) {
  if (options.plan.command) return "the case " + options.plan.plain_name(0);
  const Backend& backend = backend_named(options.fleet.survey.backend);
  const auto facts_of = [](const Device& device) { return device.described.inventory; };
  std::string devices = backend.tested_with != nullptr
                            ? backend.tested_with(transformed(fleet.devices, facts_of))
                            : std::string{backend.tested};
  if (!options.fleet.memories.empty()) {
    std::vector<std::string> kinds;
    for (std::size_t index = 0; index < options.plan.cases.size(); ++index)
      add_once(kinds, options.plan.variant_of(index).values()[memory_setting]);
    devices = fmt::format("{}, {} memory", devices.substr(0, devices.find(", host memory")),
                          list_in_words(kinds, kinds.size()));
  }
  return options.native.injections.empty() ? devices : devices + ", injected faults";
}

LauncherRecord launcher_of(const RunOptions& options, const Fleet& fleet) {
  LauncherRecord launcher{options.record.launcher};
  for (const Host& host : fleet.hosts) {
    if (contains(host.ranks, conductor_rank)) launcher.first_host = host.name;
    if (host.renamed) launcher.renamed_hosts.push_back(host.name);
  }
  return launcher;
}

}  // namespace

bool is_synthetic(const RunOptions& options) {
  return !options.plan.command && (backend_named(options.fleet.survey.backend).synthetic ||
                                   !options.native.injections.empty());
}

void add_warnings_of_flags(const RunOptions& options, Preparation& prepared) {
  for (const auto* notices : {&options.record.notices, &options.record.idle_flags})
    prepared.warnings.insert(prepared.warnings.begin(), notices->begin(), notices->end());
  const PairSpeedLimits limits{options.plan.command ? options.exec.limits : options.native.limits,
                               prepared.fleet};
  std::ranges::move(limits.warnings(prepared.fleet), std::back_inserter(prepared.warnings));
}

StoredRun new_run(const RunOptions& options, const Preparation& prepared, Timestamp now) {
  std::error_code ignored;  // a working folder that was removed has no name
  RunRecord record{.id = new_run_id(now),
                   .command = options.record.command,
                   .started = now,
                   .tested = what_is_tested(options, prepared.fleet),
                   .synthetic = is_synthetic(options),
                   .strict = options.record.strict,
                   .degradation = options.record.degradation,
                   .seed = options.plan.seed,
                   .reason_codes = true,
                   .labels = options.record.labels,
                   .settings = options.record.settings,
                   .reproduce_flags = options.record.reproduce_flags,
                   .launcher = launcher_of(options, prepared.fleet),
                   .folder = std::filesystem::current_path(ignored),
                   .files = existing_paths_in(options),
                   .workloads = options.record.workloads,
                   .plan = {.pairs = prepared.pairs.planned,
                            .cases = transformed(options.plan.pair_cases(), &Case::name),
                            .repeat = options.plan.repeat,
                            .load = prepared.load}};

  record.plan.devices = transformed(prepared.fleet.chosen_names(), &DeviceName::full);
  const std::filesystem::path folder =
      options.record.history.empty() ? "pairqual-runs" : options.record.history;
  return {.path = options.record.out.empty() ? (folder / record.id).string() : options.record.out,
          .record = std::move(record)};
}

std::vector<std::string> open_record(RunRecord& record, const Preparation& prepared) {
  std::vector<std::string> warnings = prepared.warnings;
  const Inventory inventory = prepared.fleet.inventory();
  if (!record.inventories.empty()) {
    for (const FactChange& change : inventory_changes(record.inventories.back(), inventory)) {
      warnings.push_back(fmt::format("changed before the resume: {} {}: {} -> {}", change.subject,
                                     change.what, change.before, change.after));
    }
  }
  for (const std::string& warning : warnings) {
    if (!contains(record.warnings, warning)) record.warnings.push_back(warning);
  }
  record.inventories.push_back(inventory);
  record.state = RunState::running;
  record.state_reason.clear();
  record.ended.reset();
  record.untested_devices.clear();
  record.lost_ranks.clear();
  return warnings;
}

std::unique_ptr<Runner> make_runner(const RunnerContext& context, const RunOptions& options,
                                    InjectionPlan injections,
                                    std::optional<HangLimits> hang_limits) {
  return with_hooks(context,
                    options.plan.command
                        ? make_command_runner(context, options.exec, std::move(hang_limits))
                        : make_case_runner(context, options.native, std::move(injections)));
}

}  // namespace pairqual
