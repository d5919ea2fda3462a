#include "harness/cli/flag_groups.hpp"
#include "harness/cli/job.hpp"

namespace pairqual {
namespace {

const Command run_command{
    "run", [](Arguments arguments) { return run_session(arguments, parse_run_flags); },
    "Test a matrix of device pairs, alone or under mpirun"};

}  // namespace
}  // namespace pairqual
