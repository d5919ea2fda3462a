// pairqual diff: what changed between two runs.
#include <fmt/core.h>

#include "base/json.hpp"
#include "harness/cli/command.hpp"
#include "matrix/diff/diff.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

enum class DiffFormat : std::uint8_t { table, json };
constexpr auto names_of(DiffFormat) {
  return names("table", "json");
}

StoredRun read_named_run(const std::string& path) {
  if (is_run_directory(path)) return read_run(path);
  throw InputError(fmt::format("{} is not a run directory: it has no run.json", path));
}

ExitCode diff(Arguments arguments) {
  std::string before;
  std::string after;
  double tolerance = default_tolerance;
  DiffFormat format = DiffFormat::table;
  Flags flags{"diff",
              "What changed between two runs. Exits 1 on a regression, 3 on lost coverage."};
  flags.text("BEFORE", "", "The run to compare with", before).required = true;
  flags.text("AFTER", "", "The run to check", after).required = true;
  flags.value("--tolerance", "PERCENT",
              "How much worse a bandwidth or latency may be (default: 10%)",
              [&](const std::string& text) { tolerance = parse_tolerance(text); });
  flags.value("--format", "F", "table (default) or json",
              [&](const std::string& name) { format = parse_enum<DiffFormat>("format", name); });
  flags.parse(arguments);

  const StoredRun baseline = read_named_run(before);
  const RunDiff changes = compare_runs(baseline, read_named_run(after), tolerance);
  if (format == DiffFormat::json) stream_json(changes, print_result);
  print_result(format == DiffFormat::json ? "\n" : diff_text(changes));
  return changes.exit_code();
}

const Command diff_command{"diff", diff,
                           "What changed between two runs: outcomes, speed, versions"};

}  // namespace
}  // namespace pairqual
