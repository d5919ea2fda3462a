// What the attempts of one run or many mean. Every report format is rendered from this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "base/fields.hpp"
#include "base/shared_list.hpp"
#include "matrix/records/device_health.hpp"
#include "matrix/records/finding.hpp"
#include "matrix/records/history.hpp"
#include "matrix/records/inventory.hpp"
#include "matrix/records/run_record.hpp"
#include "matrix/records/varied_case.hpp"

namespace pairqual {

enum class Verdict : std::uint8_t { pass, fail, incomplete };
constexpr auto names_of(Verdict) {
  return names("pass", "fail", "incomplete");
}

// All that a verdict rests on.
struct VerdictCounts {
  std::uint64_t passed = 0;    // attempts
  std::uint64_t failures = 0;  // of any kind, which still stand
  std::uint64_t gaps = 0;      // whatever did not run, cannot be read, or is not understood
};

// The only place where a verdict is made. A failure wins, and a pass needs something that passed.
constexpr Verdict verdict_of(VerdictCounts counts) {
  if (counts.failures > 0) return Verdict::fail;
  return counts.passed > 0 && counts.gaps == 0 ? Verdict::pass : Verdict::incomplete;
}

constexpr ExitCode exit_code_of(Verdict verdict) {
  if (verdict == Verdict::pass) return ExitCode::pass;
  return verdict == Verdict::fail ? ExitCode::fail : ExitCode::incomplete;
}

// Worst first.
enum class Status : std::uint8_t { fail, flaky, incomplete, degraded, pass, untested };
constexpr auto names_of(Status) {
  return names("fail", "flaky", "incomplete", "degraded", "pass", "untested");
}

struct CaseHealth {
  Interned case_name;
  Status status = Status::untested;
  // These two are not in the JSON. In a history, a case that has failed or been slow has a
  // standing.
  Standing standing = Standing::clean;
  bool slow = false;  // it is degraded, and has not recovered
  std::uint32_t passed = 0;
  std::uint32_t failed = 0;
  std::uint32_t skipped = 0;
  std::uint32_t errors = 0;
  std::uint32_t not_applicable = 0;
  Interned workload;                 // that of the figures, if the attempts had several
  std::optional<double> gbps;        // median
  std::optional<double> latency_us;  // median of the attempts' medians
  Variant variant;                   // `case_name` has it too
  Boxed<CurveFigures> curve;         // only in a sweep

  void fields(auto& field) {
    field("case", case_name);
    BY_NAME(field, status, passed, failed, skipped, errors, not_applicable, gbps, latency_us);
    field.unless_empty("workload", workload);
    field.unless_empty("variant", variant);
    if (curve) curve->fields(field);
  }
  bool operator==(const CaseHealth&) const = default;
};

// Counts hold attempts of every purpose. The devices of an undirected row are in natural order.
struct PairHealth {
  Interned initiator;
  Interned target;
  bool directed = true;
  Status status = Status::untested;
  std::uint32_t passed = 0;
  std::uint32_t failed = 0;
  std::uint32_t skipped = 0;
  std::uint32_t errors = 0;
  Interned missing;  // "bw.put (not run); get.1k (skipped: no GPU)"; empty if nothing ran at all
  SharedList<CaseHealth> cases;  // those with an attempt, in the order of Summary::cases
  UsuallyEmpty<std::vector<std::string>> degraded;  // why, with the figures; empty unless it is

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed, status, passed, failed, skipped, errors, cases);
    field.unless_empty("degraded", degraded);
    field.unless_empty("missing", missing);
  }
};

// How much of the matrix was tried, in directed pairs.
struct Coverage {
  std::uint64_t possible_pairs = 0;  // between distinct devices
  std::uint64_t tested_pairs = 0;    // of those, with a pass or a failure, undirected ones too
  std::uint64_t untested_pairs = 0;  // planned, and listed in `pairs` as untested
  std::uint64_t planned_pairs = 0;   // by any run; 0 if some run has no plan
  std::uint64_t finished_pairs = 0;  // of those, with a result and nothing left to run
  bool undirected_plan = false;      // those two count each undirected pair twice; not in the JSON

  void fields(auto& field) {
    BY_NAME(field, possible_pairs, tested_pairs, untested_pairs, planned_pairs, finished_pairs);
  }
};

// What the pairs of one load round moved while all of them were sending.
struct RoundFigures {
  std::string run;  // its id
  std::string case_name;
  std::uint32_t load_round = 0;
  std::uint64_t pairs = 0;  // those that passed
  double aggregate_gbps = 0;
  double median_gbps = 0;
  double slowest_gbps = 0;

  void fields(auto& field) {
    field("run", run);
    field("case", case_name);
    BY_NAME(field, load_round, pairs, aggregate_gbps, median_gbps, slowest_gbps);
  }
};

// A run directory that cannot be read, in whole or in part.
struct UnreadableRun {
  std::string path;
  std::string reason;
  bool allowed = false;  // by --allow-unreadable

  void fields(auto& field) { BY_NAME(field, path, reason, allowed); }
};

struct Summary {
  std::uint32_t format = current_format;
  Verdict verdict = Verdict::incomplete;
  std::vector<std::string> incomplete_reasons;  // what did not run, whatever the verdict
  bool synthetic = false;
  std::string tested;
  std::vector<std::string> devices;  // in natural order
  std::vector<Placement> topology;   // the same devices as they are cabled, if that is known
  std::vector<std::string> cases;    // as planned, then as first met
  std::vector<PairHealth> pairs;     // by initiator, then by target; directed before undirected
  std::vector<DeviceHealth> device_health;  // worst first, then in natural order
  Coverage coverage;
  std::vector<RoundFigures> load;
  std::vector<VariedCase> sweeps;
  std::vector<Finding> findings;  // worst first
  std::vector<UntestedDevice> untested_devices;
  std::vector<std::string> notes;
  std::optional<History> history;
  std::vector<UnreadableRun> unreadable_runs;
  std::uint64_t failures = 0;  // as VerdictCounts has them; not in the JSON

  // Sets the verdict. Call it after any change of `failures`, `pairs` or `incomplete_reasons`.
  void decide() {
    VerdictCounts counts{.failures = failures, .gaps = incomplete_reasons.size()};
    for (const PairHealth& pair : pairs) counts.passed += pair.passed;
    verdict = verdict_of(counts);
  }

  void fields(auto& field) {
    BY_NAME(field, format, verdict, incomplete_reasons, synthetic, tested, devices);
    field.unless_empty("topology", topology);
    BY_NAME(field, device_health, cases, pairs, coverage);
    field.unless_empty("load", load);
    field.unless_empty("sweeps", sweeps);
    BY_NAME(field, findings, untested_devices, notes, history);
    field.unless_empty("unreadable_runs", unreadable_runs);
  }
};

}  // namespace pairqual
