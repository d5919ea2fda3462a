// The life of a run on rank 0, from its options to its report: a new run, a resumed one, or a
// repeated one.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "harness/runners/runner_options.hpp"
#include "harness/setup/fleet_options.hpp"
#include "harness/setup/plan_options.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

// Where a run is stored, and what its record says of the flags.
struct RecordOptions {
  std::string out;
  std::string history;
  std::string resume;
  bool same_folder = false;  // the user's word that the resumed run was started here
  std::string baseline;
  std::optional<double> tolerance;   // of the comparison with the baseline
  std::vector<std::string> command;  // with long flag names, and with what --config gave
  std::map<std::string, std::string> labels;
  DegradationLimits degradation;
  bool strict = false;
  std::vector<std::string> notices;     // about the flags themselves
  std::vector<std::string> idle_flags;  // warnings of those that have no effect
  // The flags given that change the conditions of an attempt, as separate words.
  std::vector<std::string> reproduce_flags;
  std::vector<std::string> launcher;
  // Every setting that can change a result, as it is in force.
  std::map<std::string, std::string> settings;
  std::vector<Workload> workloads;
};

// All that `pairqual run` or `pairqual exec` was asked to do. Only the session and the flags see
// the whole: every other part is given its own options.
struct RunOptions {
  FleetOptions fleet;
  PlanOptions plan;
  CaseOptions native;  // for `run`
  ExecOptions exec;
  RecordOptions record;
};

// Reads the flags that were typed, or that a stored run kept. Throws InputError.
using ParseOptions = RunOptions (*)(std::span<const std::string>);

// Throws InputError or EnvironmentError.
ExitCode conduct(Cluster& cluster, RunOptions options, ParseOptions parse);

}  // namespace pairqual
