#include "harness/cli/command.hpp"
#include "harness/system/child_process.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {
namespace {

// The arguments are only for people who read a process list.
ExitCode worker(Arguments /*arguments*/) {
  bind_life_to_parent();
  serve_as_worker();
  return ExitCode::pass;
}

const Command worker_command{"worker", worker, ""};

}  // namespace
}  // namespace pairqual
