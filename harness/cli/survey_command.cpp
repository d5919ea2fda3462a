#include "base/json.hpp"
#include "harness/cli/command.hpp"
#include "harness/inventory/survey.hpp"
#include "harness/system/child_process.hpp"

namespace pairqual {
namespace {

ExitCode survey(Arguments arguments) {
  bind_life_to_parent();
  if (arguments.size() != 1) throw InputError("survey takes one request");
  print_result(to_json_line(survey_host(from_json_line<SurveyRequest>(arguments[0]))));
  return ExitCode::pass;
}

const Command survey_command{"survey", survey, ""};

}  // namespace
}  // namespace pairqual
