// The flags that `run` and `exec` share.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/conductor/run_options.hpp"

namespace pairqual {

// Each of these starts a group in the help.
void declare_pair_flags(Flags& flags, RunOptions& options);
void declare_repetition_flags(Flags& flags, RunOptions& options);
void declare_collector_flags(Flags& flags, RunOptions& options);
void declare_speed_flags(Flags& flags, SpeedLimits& limits, RecordOptions& record);
void declare_output_flags(Flags& flags, RunOptions& options);

// After parsing: checks their combinations, applies what the queue says, and records the flags in
// force, those of --config included. Throws InputError.
void take_plan_flags(std::string_view command, const GivenFlags& given, RunOptions& options);

}  // namespace pairqual
