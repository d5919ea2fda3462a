// Runs a command as one rank of a job, or as all of it.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/conductor/session.hpp"
#include "harness/protocol/rank_messages.hpp"

namespace pairqual {

// Every rank calls `parse`, which gives the --host-name of `arguments`; only rank 0 calls
// `conduct`. A complaint about the flags is made once, by rank 0, and every rank returns the same
// code.
ExitCode run_in_job(Arguments arguments, const std::function<std::string()>& parse,
                    const std::function<ExitCode(Cluster&)>& conduct);

// With --device auto, a queue appends its grant. That adds nothing to the grant itself, and must
// neither widen the user's own --devices nor clash with --resume.
Arguments without_appended_grant(Arguments arguments);

// `run` or `exec`, on every rank.
ExitCode run_session(Arguments arguments, ParseOptions parse);

}  // namespace pairqual
