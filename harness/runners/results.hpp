// From the reports of an attempt's two ends to its result and its evidence.
#pragma once

#include "harness/runners/runner_options.hpp"

namespace pairqual {

// Puts the two ends' reports together: which fault came first, and what it means.
struct EndReports {
  PerEnd<std::optional<EndReport>> latest;
  std::optional<End> first_stopped;  // in the order of arrival; hosts' clocks need not agree

  void add(EndReport&& report);
  // How far both ends have got. Nothing until both have reported.
  [[nodiscard]] std::optional<Stage> common_stage() const;
  [[nodiscard]] bool reached(Stage stage) const { return common_stage() >= stage; }
  // The fault or error that the rest followed from.
  [[nodiscard]] const StopCause* root_cause() const;
  [[nodiscard]] bool has_fault() const;
  [[nodiscard]] bool lost_its_worker(End end) const;
};

// Fills in the outcome and the figures of `attempt`, whose identity is set. The reports may be
// partial if an end stopped early. Gives the evidence if it failed.
std::optional<Evidence> judge_attempt(const EndReports& reports, const Case& workload,
                                      bool cases_named, const SpeedLimits& limits,
                                      Attempt& attempt);

// One fault's evidence file, from whatever each end has reported so far.
Evidence assemble_evidence(const Fault& first, const PerEnd<std::optional<EndReport>>& reports,
                           const Case& workload, const Attempt& attempt);

// What a user's command showed. Exit 0 alone is a pass only if nothing says that a test was left
// out.
// `reports` are the command's (initiator) and the server's (target). Fills in the attempt's
// outcome, which is never better than any sub-case's, and gives the sub-cases. A program that
// still runs has failed if it has said so.
std::vector<SubCase> judge_command(const PerEnd<std::optional<CommandReport>>& reports,
                                   const ExecOptions& exec, Attempt& attempt);

}  // namespace pairqual
