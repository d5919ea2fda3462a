#include "harness/cli/job.hpp"
#include "harness/cli/run_flags.hpp"

namespace pairqual {
namespace {

const Command run_command{
    "run", [](Arguments arguments) { return run_session(arguments, parse_run_flags); },
    "Test a matrix of device pairs, alone or under mpirun"};

}  // namespace
}  // namespace pairqual
