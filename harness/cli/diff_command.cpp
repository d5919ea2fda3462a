// pairqual diff: what changed between two runs, or two sets of runs.

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "harness/cli/command.hpp"
#include "matrix/history/spellings.hpp"
#include "reports/diff/diff_formats.hpp"
#include "reports/store/run_sets.hpp"

namespace pairqual {
namespace {

struct DiffRequest {
  std::vector<std::string> before;
  std::vector<std::string> after;
  double tolerance = default_tolerance;
  DiffFormat format = DiffFormat::table;
  std::string output;
  bool allow_unreadable = false;
};

// Paths without a flag go to the side that has no flag, or one to each.
void deal_paths(const std::vector<std::string>& paths, DiffRequest& request) {
  if (request.before.empty() && request.after.empty() && paths.size() == 2) {
    request.before = {paths[0]};
    request.after = {paths[1]};
  } else if (request.before.empty() != request.after.empty() && !paths.empty()) {
    (request.before.empty() ? request.before : request.after) = paths;
  } else if (request.before.empty() || request.after.empty() || !paths.empty()) {
    throw InputError(
        "give two runs or folders: BEFORE AFTER. For more paths, use --before PATH... "
        "--after PATH...");
  }
}

DiffRequest parse_diff_request(Arguments arguments) {
  DiffRequest request;
  std::vector<std::string> paths;
  Flags flags{"diff",
              "What changed between two runs, or two sets of runs. Exits 1 on a regression, 3 on "
              "lost coverage."};
  flags.list("PATH", "", "BEFORE and AFTER: each a run directory, or a folder of them", paths);
  flags
      .list("--before", "PATH", "The runs to compare with, if they have several paths",
            request.before)
      .takes = Flag::Takes::many_words;
  flags.list("--after", "PATH", "The runs to check, if they have several paths", request.after)
      .takes = Flag::Takes::many_words;
  flags.value("--tolerance", "PERCENT",
              "How much worse a bandwidth or latency may be (default: 10%)",
              [&](const std::string& text) { request.tolerance = parse_tolerance(text); });
  flags.value("--format", "F", join(names_of(DiffFormat{}), ", ") + " (default: table)",
              enum_into<DiffFormat>(request.format, "format"));
  flags.text("-o,--output", "FILE", "Write to this file, replacing it in one step", request.output);
  flags.toggle("--allow-unreadable", "Runs that cannot be read do not make it exit 3",
               request.allow_unreadable);
  flags.parse(arguments);
  deal_paths(paths, request);
  return request;
}

// A host has one name on both sides.
void unify_both(RunSet& before, RunSet& after) {
  std::vector<StoredRun> all;
  for (RunSet* set : {&before, &after}) std::ranges::move(set->runs, std::back_inserter(all));
  unify_spellings(all);
  const auto middle = all.begin() + std::ssize(before.runs);
  std::move(all.begin(), middle, before.runs.begin());
  std::move(middle, all.end(), after.runs.begin());
}

ExitCode diff(Arguments arguments) {
  const DiffRequest request = parse_diff_request(arguments);
  RunSet before = read_run_set(request.before);
  RunSet after = read_run_set(request.after);
  keep_sets_apart(before, after);
  unify_both(before, after);
  if (request.allow_unreadable) {
    for (RunSet* set : {&before, &after}) allow_unreadable(*set);
  }
  const RunDiff changes = compare_runs(before.side(), after.side(), request.tolerance);
  return finish_with(changes.exit_code(), [&] {
    deliver(request.output,
            [&](const TextSink& sink) { render_diff(request.format, changes, sink); });
  });
}

const Command diff_command{"diff", diff,
                           "What changed between two sets of runs: outcomes, speed, versions"};

}  // namespace
}  // namespace pairqual
