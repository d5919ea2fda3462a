// What a run starts with: its record, its warnings and its runner.
#pragma once

#include "harness/conductor/session.hpp"
#include "harness/runners/runner.hpp"
#include "harness/setup/preparation.hpp"

namespace pairqual {

bool is_synthetic(const RunOptions& options);

void add_warnings_of_flags(const RunOptions& options, Preparation& prepared);

StoredRun new_run(const RunOptions& options, const Preparation& prepared, Timestamp now);

// Starts the record of this start or resume, and gives what the user should hear before it runs.
std::vector<std::string> open_record(RunRecord& record, const Preparation& prepared);

std::unique_ptr<Runner> make_runner(const RunnerContext& context, const RunOptions& options,
                                    InjectionPlan injections,
                                    std::optional<HangLimits> hang_limits);

}  // namespace pairqual
