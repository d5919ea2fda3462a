#include "harness/cli/command.hpp"
#include "harness/exec/keeper.hpp"

namespace pairqual {
namespace {

ExitCode keeper(Arguments /*arguments*/) {
  serve_as_keeper();
  return ExitCode::pass;
}

const Command command{"keeper", keeper, ""};

}  // namespace
}  // namespace pairqual
