// The life of a run on rank 0, from its options to its report: a new run, a resumed one, or a
// repeated one.
#pragma once

#include <span>
#include <string>

#include "base/errors.hpp"
#include "harness/conductor/run_options.hpp"

namespace pairqual {

// Reads the flags that were typed, or that a stored run kept. Throws InputError.
using ParseOptions = RunOptions (*)(std::span<const std::string>);

// Throws InputError or EnvironmentError.
ExitCode conduct(Cluster& cluster, RunOptions options, ParseOptions parse);

}  // namespace pairqual
