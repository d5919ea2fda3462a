// Puts the reports of an attempt's two ends together: which trouble came first, and what it means.
#pragma once

#include "harness/conductor/run_options.hpp"

namespace pairqual {

struct EndReports {
  PerEnd<std::optional<EndReport>> latest;
  std::optional<End> first_troubled;  // in the order of arrival; hosts' clocks need not agree

  void add(EndReport report);
  // Whether both ends have got at least this far.
  [[nodiscard]] bool reached(Stage stage) const;
  // The trouble that the rest followed from.
  [[nodiscard]] const Trouble* root_trouble() const;
  [[nodiscard]] bool has_fault() const;
};

// Fills in the outcome and the figures of `attempt`, whose identity is set. The reports may be
// partial if there is trouble in them. Gives the evidence if it failed.
std::optional<Evidence> judge_attempt(const EndReports& reports, const Case& workload,
                                      const RunOptions& options, Attempt& attempt);

}  // namespace pairqual
