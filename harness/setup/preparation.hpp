// From flags and a job to a plan: which devices, which pairs, and what keeps any of them out.
#pragma once

#include "harness/setup/device_problem.hpp"
#include "harness/setup/fleet_options.hpp"
#include "harness/setup/known_devices.hpp"
#include "harness/setup/plan_options.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

struct Preparation {
  Fleet fleet;
  PairPlan pairs;
  std::vector<std::pair<std::string, DeviceProblem>>
      set_aside;  // by device, or by host if it has none
  std::vector<std::string> warnings;
  std::vector<LoadRound> load;
};

// With `earlier`, its devices, pairs and topology are taken over. Unless it is a dry run, the
// devices are locked on return. Throws InputError or EnvironmentError.
Preparation prepare_run(Cluster& cluster, const FleetOptions& options, const PlanOptions& plan,
                        const RunRecord* earlier,
                        const std::function<void(const std::string&)>& say);

// The same for a round of `watch`. It locks no device.
Preparation prepare_round(Cluster& cluster, const FleetOptions& options, const PlanOptions& plan,
                          const KnownDevices& known);

// A dry run's output.
std::string describe_plan(const Preparation& prepared, const PlanOptions& options, bool synthetic);

// A rough forecast of a run's length, if all passes.
struct Estimate {
  Seconds total{};
  // Flags that would at least halve it, each with its time: "12s with --pairs rail".
  std::vector<std::string> quicker;
};

// For `exec`, it is the most that the run can take.
Estimate estimate_run(const Preparation& prepared, const PlanOptions& options);

// What to say before the run, if it is long enough to think twice about.
std::optional<std::string> long_run_notice(const Preparation& prepared, const PlanOptions& options);

}  // namespace pairqual
