#include "harness/cli/command.hpp"
#include "harness/exec/command_monitor.hpp"

namespace pairqual {
namespace {

ExitCode monitor(Arguments /*arguments*/) {
  serve_as_monitor();
  return ExitCode::pass;
}

const Command monitor_command{"monitor", monitor, ""};

}  // namespace
}  // namespace pairqual
