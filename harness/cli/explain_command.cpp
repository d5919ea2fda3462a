#include <unistd.h>

#include "harness/cli/pair_flags.hpp"
#include "reports/explain/explain.hpp"
#include "reports/store/run_directory.hpp"
#include "reports/store/stored_history.hpp"

namespace pairqual {
namespace {

ExitCode explain_fault(Arguments arguments) {
  std::string path;
  FaultSelection selection;
  Flags flags{"explain",
              "Explains a fault's evidence in plain words: the first fault of the run, or of the "
              "attempts that the flags select."};
  flags.text("RUN", "", "A run directory, or a folder of them", path).required = true;
  declare_chosen_pair_flags(flags, selection);
  flags.text("--case", "NAME", "Only this case", selection.case_name);
  flags.text("--attempt", "ID", "Only this attempt; the list of other faults gives the IDs",
             selection.attempt);
  flags.parse(arguments);
  const RenderOptions terminal = terminal_options(STDOUT_FILENO);
  if (is_run_directory(path)) {
    print_result(explain(read_run(path), selection, terminal));
    return ExitCode::pass;
  }
  const HistoryOptions options;
  StoredHistory history{runs_in_folder(path), options, false};
  const Summary summary = history.review();
  std::ranges::for_each(history.selection().notes, print_notice);
  print_result(explain(history.selection().runs, summary, selection, terminal));
  return ExitCode::pass;
}

const Command explain_command{"explain", explain_fault,
                              "Explain a fault's evidence in plain words"};

}  // namespace
}  // namespace pairqual
