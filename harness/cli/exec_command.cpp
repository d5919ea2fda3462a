#include "harness/cli/flag_groups.hpp"
#include "harness/cli/job.hpp"

namespace pairqual {
namespace {

const Command exec_command{
    "exec", [](Arguments arguments) { return run_session(arguments, parse_exec_flags); },
    "Test a matrix of pairs with your own program"};

}  // namespace
}  // namespace pairqual
