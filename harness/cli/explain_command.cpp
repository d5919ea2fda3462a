#include <unistd.h>

#include "harness/cli/command.hpp"
#include "reports/explain/explain.hpp"
#include "reports/store/run_directory.hpp"

namespace pairqual {
namespace {

ExitCode explain_fault(Arguments arguments) {
  std::string path;
  FaultSelection selection;
  Flags flags{"explain",
              "Explains a fault's evidence in plain words: the first fault of the run, or of the "
              "attempts that the flags select."};
  flags.text("RUN", "", "A run directory", path).required = true;
  flags.text("--from", "A", "The initiator: host/device, device, or the number at its end",
             selection.from);
  flags.text("--to", "B", "The target, in the same forms", selection.to);
  flags.text("--case", "NAME", "Only this case", selection.case_name);
  flags.text("--attempt", "ID", "Only this attempt; the list of other faults gives the IDs",
             selection.attempt);
  flags.parse(arguments);
  require_run_directory(path);
  print_result(explain(read_run(path), selection, terminal_options(STDOUT_FILENO)));
  return ExitCode::pass;
}

const Command explain_command{"explain", explain_fault,
                              "Explain a fault's evidence in plain words"};

}  // namespace
}  // namespace pairqual
