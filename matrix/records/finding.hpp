// One cause, with what supports it and what to do next.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/units.hpp"
#include "matrix/records/trend.hpp"

namespace pairqual {

enum class FindingKind : std::uint8_t {
  path,
  pair,
  initiator,
  target,
  device,
  host,
  leaf_switch,
  partition,
  congestion,
  workload,
  environment,
  ambiguous,
  fabric,
  setting,
  slowdown,
  gpu,
};
constexpr auto names_of(FindingKind) {
  return names("path", "pair", "initiator", "target", "device", "host", "switch", "partition",
               "congestion", "case", "environment", "ambiguous", "fabric", "setting", "slowdown",
               "gpu");
}

// Worst first. `error`: the environment kept attempts from running. `degraded`: the attempts
// passed, which only warns unless the run is strict.
enum class Severity : std::uint8_t { fail, error, degraded };
constexpr auto names_of(Severity) {
  return names("fail", "error", "degraded");
}

// A labelled line, such as "reverse" and "6 -> 5 passes".
struct Observation {
  std::string label;
  std::string text;
  std::string command;  // never part of a sentence, so that every format can keep it fit to paste

  void fields(auto& field) {
    BY_NAME(field, label, text);
    field.unless_empty("command", command);
  }
};

// One of the causes that an `ambiguous` finding could have.
struct Candidate {
  FindingKind kind = FindingKind::path;
  std::vector<std::string> devices;
  std::string summary;  // "target node1/mlx5_6"

  void fields(auto& field) { BY_NAME(field, kind, devices, summary); }
};

struct Finding {
  FindingKind kind = FindingKind::path;
  Severity severity = Severity::fail;
  std::vector<std::string> devices;
  // A whole headline: "path node1/mlx5_5 -> node1/mlx5_6: 0 of 4 attempts passed".
  std::string summary;
  std::string next_step;
  std::string next_command;        // for the next step; empty if there is none
  std::optional<double> p_value;   // one-sided Fisher's exact test, uncorrected
  std::optional<Timestamp> began;  // its first failure, if the same pairs passed before that
  std::optional<Timestamp> ended;  // the end of its last, if they have passed since

  // The attempts, of any purpose, that the cause bears on.
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t errors = 0;
  std::vector<std::string> cases;  // those that failed, erred or were degraded

  std::string first_fault;    // "put.1k stall: 1 request posted, 0 completed in 2.0 s"
  std::string first_attempt;  // the id of that one
  std::vector<Observation> observations;
  std::vector<std::string> not_ruled_out;
  std::vector<Candidate> candidates;             // of an `ambiguous` finding
  std::vector<std::vector<std::string>> groups;  // of a `partition`
  std::vector<std::string> gpus;                 // of a `gpu` finding: host/PCI address
  std::optional<SlowScope> scope;                // of a `slowdown`: what its `devices` are
  std::string reproduce;                         // a command; empty if there is none
  std::string evidence;                          // likewise

  // In a history, why it no longer fails the check: "passing again", "known issue", "replaced".
  std::string excuse;

  // Everything below the headline, in the order in which a report shows it.
  [[nodiscard]] std::vector<Observation> lines() const;
  void observe(const char* label, const std::string& text) {
    observations.push_back({label, text});
  }

  void fields(auto& field) {
    BY_NAME(field, kind, severity, devices, summary, next_step);
    field.unless_empty("next_command", next_command);
    BY_NAME(field, p_value, began, ended, passed, failed, errors, cases);
    field.unless_empty("first_fault", first_fault);
    field.unless_empty("first_attempt", first_attempt);
    BY_NAME(field, observations, not_ruled_out);
    field.unless_empty("candidates", candidates);
    field.unless_empty("groups", groups);
    field.unless_empty("gpus", gpus);
    field("scope", scope);
    field.unless_empty("reproduce", reproduce);
    field.unless_empty("evidence", evidence);
    field.unless_empty("excuse", excuse);
  }
};

}  // namespace pairqual
