#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.hpp"
#include "cases/catalogue.hpp"
#include "harness/backends/backends.hpp"
#include "harness/cli/flag_groups.hpp"
#include "harness/cli/job.hpp"
#include "harness/doctor/checks.hpp"
#include "reports/input/columns.hpp"
#include "reports/text/terminal.hpp"

namespace pairqual::doctor {
namespace {

struct Options {
  FleetOptions fleet;
  std::optional<std::string> expect;
  bool as_json = false;
  bool strict = false;
};

Options parse_flags(Arguments arguments) {
  Options options;
  Flags flags{"doctor",
              "Check devices, GIDs, limits and versions, alone or under mpirun. Sends no traffic."};
  declare_fleet_flags(flags, options.fleet);
  declare_device_map_flag(flags, options.fleet);
  flags.value("--expect", "FILE", "A table of approved versions: component,version",
              [&](const std::string& text) { options.expect = text; });
  flags.toggle("--strict", "Exit with 1 on a warning too, not only on a problem", options.strict);
  flags.table_or_json(options.as_json);
  const GivenFlags given = flags.parse(arguments);
  check_backend_flags(given, backend_named(options.fleet.survey.backend));
  PairRequest no_pairs;
  apply_queue(options.fleet, no_pairs);
  return options;
}

MemoryNeeds memory_needs(const Backend& backend) {
  const std::vector<Case> all = catalogue();
  const auto largest_of = [&](Level level) {
    std::uint64_t largest = 0;
    for (const Case& workload : cases_of_level(all, level)) {
      largest = std::max(largest, memory_needed(workload));
    }
    return largest;
  };
  return {largest_of(Level::quick), largest_of(Level::standard), backend.pins_memory};
}

ExitCode exit_code_of(const Examination& examination, bool strict) {
  const bool no_device = std::ranges::all_of(
      examination.hosts, [](const HostFacts& host) { return host.inventory.devices.empty(); });
  if (no_device) return ExitCode::incomplete;
  const bool fails = std::ranges::any_of(examination.findings, [&](const Complaint& complaint) {
    return strict || complaint.severity == Severity::problem;
  });
  return fails ? ExitCode::fail : ExitCode::pass;
}

ExitCode examine(Cluster& cluster, const Options& options) {
  std::vector<Approval> approvals;
  TableNotes notes;
  if (options.expect) approvals = read_approvals(*options.expect, &notes);
  const Backend& backend = backend_named(options.fleet.survey.backend);
  Examination examination{.synthetic = backend.synthetic,
                          .hosts = gather_facts(cluster, options.fleet)};
  Complaints found = check_all(examination.hosts, memory_needs(backend));
  if (options.expect) {
    examination.versions_checked = check_approvals(examination.hosts, approvals, found);
    if (const auto lines = lines_for_other_hosts(examination.hosts, approvals); !lines.empty()) {
      notes.push_back(
          fmt::format("{}: no host of this job fits {}", *options.expect, lines_phrase(lines)));
    }
  }
  for (const std::string& note : notes) print_notice(note);
  examination.findings = merged(found);
  return finish_with(exit_code_of(examination, options.strict), [&] {
    print_result(options.as_json
                     ? to_json(examination) + "\n"
                     : examination_text(examination, terminal_options(STDOUT_FILENO).width));
  });
}

ExitCode run_doctor(Arguments arguments) {
  Options options;
  return run_in_job(
      arguments, [&] { return (options = parse_flags(arguments)).fleet.host_name; },
      [&](Cluster& cluster) { return examine(cluster, options); });
}

const Command doctor_command{"doctor", run_doctor,
                             "Check devices, GIDs, limits and versions, and say how to fix them"};

}  // namespace
}  // namespace pairqual::doctor
