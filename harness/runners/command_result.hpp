// What a user's command showed. Exit 0 alone is a pass only if nothing says that a test was left
// out.
#pragma once

#include "harness/runners/runner_options.hpp"

namespace pairqual {

// `reports` are the command's (initiator) and the server's (target). Fills in the attempt's
// outcome, which is never better than any sub-case's, and gives the sub-cases.
std::vector<SubCase> judge_command(const PerEnd<std::optional<CommandReport>>& reports,
                                   const ExecOptions& exec, Seconds timeout, Attempt& attempt);

}  // namespace pairqual
