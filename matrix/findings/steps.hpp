// The steps of summarize() that write findings, in the order in which it takes them.
#pragma once

#include <vector>

#include "matrix/findings/accusation.hpp"
#include "matrix/findings/commands.hpp"
#include "matrix/findings/hindsight.hpp"
#include "matrix/outcomes/host_controls.hpp"
#include "matrix/records/finding.hpp"
#include "matrix/records/run_record.hpp"
#include "matrix/records/summary.hpp"
#include "matrix/speed/degradation.hpp"
#include "matrix/speed/load.hpp"

namespace pairqual::diagnosis {

// One for each cause, and then one for the failures that may be chance, if there are any.
std::vector<Finding> failure_findings(const Diagnosis& diagnosis, const Hindsight& hindsight);
// One for each cause, in their order.
std::vector<Finding> degraded_findings(const Diagnosis& diagnosis);

// For a cause with doubts. `result` is what the summary says of its attempts.
void make_ambiguous(const Diagnosis& diagnosis, const Cause& cause, const std::string& result,
                    Finding& finding);

// Adds the controls as observations, and fills `not_ruled_out`.
void add_controls_and_doubts(const Accusation& accused, std::span<const CaseTallies> by_case,
                             Finding& finding);

// Adds an observation for each pattern that holds, and to the next step what it suggests.
void add_patterns(const Accusation& accused, Finding& finding);

// For a run in which nothing passed between two devices: the settings that could be the cause, and
// commands that repeat the failure with others.
void add_settings_advice(const AttemptTable& table, const Row& failure, Finding& finding);

// The value that a link setting had in an attempt, or empty if that is not known.
std::string link_setting(const AttemptTable& table, const Row& row, const std::string& name);
// These add the --vary that `shows` something to the next step, if a command can run it.
void offer_sweep(const AttemptTable& table, const Row& failure, const Sweep& sweep,
                 std::string_view shows, Finding& finding);
void offer_size_sweep(const AttemptTable& table, const Row& failure, std::uint64_t passes_to,
                      std::uint64_t fails_from, Finding& finding);
// Only if another run of a history has passed that case there, with other link settings.
void offer_setting_sweep(const AttemptTable& table, const Row& failure, Finding& finding);

// Among failure_findings(): ports that look dead, but are unlike all that work, become a partition.
// Each partition gets the command that keeps its groups apart.
void tell_networks_apart(const AttemptTable& table, std::vector<Finding>& findings);

void note_lost_addresses(const AttemptTable& table, std::vector<std::string>& notes);

// Each side's value of a label. Empty unless each has one value, and one of its own.
std::vector<std::string> value_of_each_side(const AttemptTable& table, const Groups& sides,
                                            Label label_of);

// Failed device checks, and faults local to one end. They join the finding that already names that
// device alone, if there is one, and never name the peer. A switch whose ports are all down is one
// finding.
void add_local_failures(const AttemptTable& table, const Hindsight& hindsight,
                        std::vector<Finding>& findings);

// One finding for each remedy.
void add_environment_errors(const AttemptTable& table, const Hindsight& hindsight,
                            std::vector<Finding>& findings);

// One `host` finding for each. It blames no device, so its severity is `error`.
void add_lost_hosts(const StoredRun& run, std::vector<Finding>& findings);

// Weak ports, slow pairs and links that went down. What is degraded on a device that has a finding
// already joins that finding.
void add_degraded_findings(const AttemptTable& table, const Degradation& degradation,
                           std::vector<Finding>& findings);

// Adds the rounds' figures, the findings and the notes, and marks the congested pairs as degraded.
// Call it after every other diagnosis: what those explain is no congestion.
void review_load(const AttemptTable& table, const Hindsight& hindsight, DegradedReasons& degraded,
                 Summary& summary);

// A finding that rests only on results in a GPU's memory, with no control, does not blame a device.
void admit_gpus_as_causes(const AttemptTable& table, const HostControls& controls,
                          const Degradation& degradation, std::vector<Finding>& findings);
// For the failures that host memory does not share. These come last, so that no fault of a NIC
// joins one.
void add_gpu_findings(const AttemptTable& table, const HostControls& controls,
                      const Hindsight& hindsight, std::vector<Finding>& findings);

// "12.1 Gb/s under load, 390 alone".
std::string flow_figures(const Flow& flow);

// For flows that suffer from a problem of their senders' hosts.
Finding environment_finding(const AttemptTable& table, const std::vector<const Flow*>& flows,
                            const std::string& problem, const std::string& remedy);

// `congestion` if one of its flows does better alone. If none has been run alone it is `ambiguous`.
Finding finding_of(const AttemptTable& table, const Bottleneck& bottleneck);

}  // namespace pairqual::diagnosis
