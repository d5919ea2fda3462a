// The commands that only pairqual itself starts.
#include "base/json.hpp"
#include "harness/cli/command.hpp"
#include "harness/exec/command_monitor.hpp"
#include "harness/inventory/survey.hpp"
#include "harness/system/child_process.hpp"
#include "harness/transport/verbs/counter_files.hpp"
#include "harness/worker/worker.hpp"

namespace pairqual {
namespace {

// The arguments are only for people who read a process list.
ExitCode worker(Arguments /*arguments*/) {
  bind_life_to_parent();
  serve_as_worker();
  return ExitCode::pass;
}

ExitCode monitor(Arguments /*arguments*/) {
  serve_as_monitor();
  return ExitCode::pass;
}

ExitCode survey(Arguments arguments) {
  bind_life_to_parent();
  if (arguments.size() != 1) throw InputError("survey takes one request");
  print_result(to_json_line(survey_host(from_json_line<SurveyRequest>(arguments[0]))));
  return ExitCode::pass;
}

ExitCode print_counters(Arguments arguments) {
  bind_life_to_parent();
  if (arguments.size() != 1) throw InputError("counters takes one port's folder");
  print_result(to_json_line(CounterFiles{arguments[0]}.read()));
  return ExitCode::pass;
}

const Command worker_command{"worker", worker, ""};
const Command monitor_command{"monitor", monitor, ""};
const Command survey_command{"survey", survey, ""};
const Command counters_command{"counters", print_counters, ""};

}  // namespace
}  // namespace pairqual
