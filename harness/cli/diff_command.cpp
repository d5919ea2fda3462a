// pairqual diff: what changed between two runs.

#include "base/json.hpp"
#include "harness/cli/command.hpp"
#include "matrix/diff/diff.hpp"
#include "matrix/history/spellings.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

ExitCode diff(Arguments arguments) {
  std::string before;
  std::string after;
  double tolerance = default_tolerance;
  bool as_json = false;
  Flags flags{"diff",
              "What changed between two runs. Exits 1 on a regression, 3 on lost coverage."};
  flags.text("BEFORE", "", "The run to compare with", before).required = true;
  flags.text("AFTER", "", "The run to check", after).required = true;
  flags.value("--tolerance", "PERCENT",
              "How much worse a bandwidth or latency may be (default: 10%)",
              [&](const std::string& text) { tolerance = parse_tolerance(text); });
  flags.table_or_json(as_json);
  flags.parse(arguments);

  std::array runs{read_run(require_run_directory(before)), read_run(require_run_directory(after))};
  unify_spellings(runs);
  const RunDiff changes = compare_runs(runs[0], runs[1], tolerance);
  return finish_with(changes.exit_code(), [&] {
    if (as_json) stream_json(changes, print_result);
    print_result(as_json ? "\n" : diff_text(changes));
  });
}

const Command diff_command{"diff", diff,
                           "What changed between two runs: outcomes, speed, versions"};

}  // namespace
}  // namespace pairqual
