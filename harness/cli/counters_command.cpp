#include "base/json.hpp"
#include "harness/cli/command.hpp"
#include "harness/system/child_process.hpp"
#include "harness/transport/verbs/counter_files.hpp"

namespace pairqual {
namespace {

ExitCode print_counters(Arguments arguments) {
  bind_life_to_parent();
  if (arguments.size() != 1) throw InputError("counters takes one port's folder");
  print_result(to_json_line(CounterFiles{arguments[0]}.read()));
  return ExitCode::pass;
}

const Command counters_command{"counters", print_counters, ""};

}  // namespace
}  // namespace pairqual
