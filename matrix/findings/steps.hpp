// The steps of summarize() that write findings, in the order in which it takes them.
#pragma once

#include <vector>

#include "matrix/causes/causes.hpp"
#include "matrix/outcomes/outcome_matrix.hpp"
#include "matrix/records/finding.hpp"
#include "matrix/records/run_record.hpp"
#include "matrix/records/summary.hpp"
#include "matrix/speed/degradation.hpp"
#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {

// One for each cause, in their order, and then one for the scattered failures if there are any.
std::vector<Finding> findings_of(const OutcomeMatrix& matrix, const Diagnosis& diagnosis);

// Adds the controls as observations, and fills `not_ruled_out`.
void add_controls_and_doubts(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding);

// Adds an observation for each pattern that holds, and to the next step what it suggests.
void add_patterns(const OutcomeMatrix& matrix, const Cause& cause, Finding& finding);

// Failed device checks, and faults local to one end. They join the finding that already names that
// device alone, if there is one, and never name the peer. A switch whose ports are all down is one
// finding.
void add_local_failures(const AttemptTable& table, std::vector<Finding>& findings);

// One finding for each remedy.
void add_environment_errors(const AttemptTable& table, std::vector<Finding>& findings);

// One `host` finding for each. It blames no device, so its severity is `error`.
void add_lost_hosts(const StoredRun& run, std::vector<Finding>& findings);

void add_degraded_findings(const AttemptTable& table, const Degradation& degradation,
                           std::vector<Finding>& findings);

// Adds the rounds' figures, the findings and the notes, and marks the congested pairs as degraded.
// Call it after every other diagnosis: what those explain is no congestion.
void review_load(const AttemptTable& table, DegradedReasons& degraded, Summary& summary);

// "12.1 Gb/s under load, 390 alone".
std::string flow_figures(const Flow& flow);

// `congestion` if one of its flows does better alone. If none has been run alone it is `ambiguous`.
Finding finding_of(const AttemptTable& table, const Bottleneck& bottleneck);

}  // namespace pairqual::diagnosis
