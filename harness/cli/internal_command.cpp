// The commands that only pairqual itself starts.
#include <fcntl.h>

#include "base/json.hpp"
#include "harness/cli/command.hpp"
#include "harness/exec/command_monitor.hpp"
#include "harness/inventory/survey.hpp"
#include "harness/server/server_process.hpp"
#include "harness/system/captured_command.hpp"
#include "harness/transport/verbs/counter_files.hpp"
#include "harness/watch/review.hpp"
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

ExitCode answer_request(Arguments arguments, std::string (*answer_to)(const std::string&)) {
  bind_life_to_parent();
  // The commands that it starts in turn must not get the descriptor.
  if (arguments.size() != 1 || fcntl(answer_descriptor, F_SETFD, FD_CLOEXEC) != 0)
    throw InputError("only pairqual itself starts this command");
  write_all(answer_descriptor, answer_to(arguments[0]), "the answer");
  return ExitCode::pass;
}

ExitCode survey(Arguments arguments) {
  return answer_request(arguments, [](const std::string& request) {
    return to_json_line(survey_host(from_json_line<SurveyRequest>(request)));
  });
}

ExitCode print_counters(Arguments arguments) {
  return answer_request(arguments, [](const std::string& folder) {
    return to_json_line(CounterFiles{folder}.read());
  });
}

ExitCode health_server(Arguments arguments) {
  if (arguments.size() != 2) throw InputError("only pairqual itself starts this command");
  run_health_server(arguments[0], parse_duration(arguments[1]));
}

const Command health_server_command{"health-server", health_server, ""};
ExitCode review(Arguments arguments) {
  return answer_request(arguments, [](const std::string& request) {
    return to_json_line(review_rounds(from_json_line<ReviewRequest>(request)));
  });
}

const Command review_command{"review", review, ""};
const Command worker_command{"worker", worker, ""};
const Command monitor_command{"monitor", monitor, ""};
const Command survey_command{"survey", survey, ""};
const Command counters_command{"counters", print_counters, ""};

}  // namespace
}  // namespace pairqual
