#include "harness/cli/job.hpp"
#include "harness/cli/run_flags.hpp"

namespace pairqual {
namespace {

ExitCode run(Arguments arguments) {
  return run_session(arguments, parse_run_flags);
}

const Command run_command{"run", run, "Test a matrix of device pairs, alone or under mpirun"};

}  // namespace
}  // namespace pairqual
