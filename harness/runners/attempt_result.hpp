// Puts the reports of an attempt's two ends together: which fault came first, and what it means.
#pragma once

#include "harness/runners/runner_options.hpp"

namespace pairqual {

struct EndReports {
  PerEnd<std::optional<EndReport>> latest;
  std::optional<End> first_stopped;  // in the order of arrival; hosts' clocks need not agree

  void add(EndReport report);
  // Whether both ends have got at least this far.
  [[nodiscard]] bool reached(Stage stage) const;
  // The fault or error that the rest followed from.
  [[nodiscard]] const StopCause* root_cause() const;
  [[nodiscard]] bool has_fault() const;
};

// Fills in the outcome and the figures of `attempt`, whose identity is set. The reports may be
// partial if an end stopped early. Gives the evidence if it failed.
std::optional<Evidence> judge_attempt(const EndReports& reports, const Case& workload,
                                      bool cases_named, const SpeedLimits& limits,
                                      Attempt& attempt);

}  // namespace pairqual
