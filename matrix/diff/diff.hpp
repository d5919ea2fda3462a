// What changed between two sets of runs: outcomes, speed, versions and settings.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/fields.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual {

inline constexpr double default_tolerance = 0.1;

// One case on one pair, on both sides.
struct CaseChange {
  std::string initiator;
  std::string target;
  bool directed = true;
  std::string case_name;
  std::string before;  // "3 of 3 passed", "not run", "94.1 Gb/s"
  std::string after;
  std::string detail;    // the first fault, why it did not run, or how far a figure moved
  std::string workload;  // "mtu=1024", where one side has several workloads of the case

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed);
    field("case", case_name);
    BY_NAME(field, before, after);
    field.unless_empty("detail", detail);
    field.unless_empty("workload", workload);
  }
};

// One side's figure for some pairs.
struct DiffFigure {
  double value = 0;
  std::uint64_t runs = 0;
  std::uint64_t samples = 0;
  std::vector<double> by_run;  // of the latest runs, oldest first

  void fields(auto& field) { BY_NAME(field, value, runs, samples, by_run); }
};

enum class DiffMeasure : std::uint8_t { bandwidth, latency };
constexpr auto names_of(DiffMeasure) {
  return names("bandwidth", "latency");
}

// The speed of one case on some pairs. `after` is `before` moved by the pairs' median change.
struct DiffSpeed {
  std::string case_name;
  std::string workload;
  DiffMeasure measure = DiffMeasure::bandwidth;
  std::uint64_t pairs = 0;
  DiffFigure before;
  DiffFigure after;
  double change = 0;            // a fraction of `before`
  std::optional<double> noise;  // one pair must get worse by more than this fraction to count

  void fields(auto& field) {
    field("case", case_name);
    field.unless_empty("workload", workload);
    BY_NAME(field, measure, pairs, before, after, change, noise);
  }
};

// Cases whose outcomes changed alike.
struct DiffOutcome {
  std::vector<std::string> cases;
  std::string before;
  std::string after;
  std::string detail;  // that of the first
  std::uint64_t results = 0;

  void fields(auto& field) {
    BY_NAME(field, cases, before, after, results);
    field.unless_empty("detail", detail);
  }
};

// The lists of a RunDiff, the most urgent first.
enum class DiffKind : std::uint8_t {
  newly_failing,
  slower,
  lost,
  still_failing,
  newly_passing,
  faster,
  added,
};
constexpr auto names_of(DiffKind) {
  return names("newly-failing", "slower", "lost", "still-failing", "newly-passing", "faster",
               "added");
}

enum class DiffScope : std::uint8_t { all, most, device, initiator, target, pair };
constexpr auto names_of(DiffScope) {
  return names("all", "most", "device", "initiator", "target", "pair");
}

// Ends a group's change of version that no other device had.
inline constexpr std::string_view only_here = " (only here)";

// The changes of one kind that share a device, a pair, or all pairs.
struct DiffGroup {
  DiffKind kind = DiffKind::slower;
  DiffScope scope = DiffScope::pair;
  std::string subject;
  std::vector<std::string> devices;  // none for all or most pairs
  std::uint64_t pairs = 0;
  std::uint64_t results = 0;  // how much of its kind's list it stands for
  std::vector<DiffOutcome> outcomes;
  std::vector<DiffSpeed> speeds;
  std::vector<std::string> versions;  // the changes that all its devices had

  void fields(auto& field) {
    BY_NAME(field, kind, scope, subject, devices, pairs, results, outcomes, speeds, versions);
  }
};

enum class DiffVerdict : std::uint8_t { regression, lost_coverage, no_regression };
constexpr auto names_of(DiffVerdict) {
  return names("regression", "lost-coverage", "no-regression");
}

struct RunDiff {
  std::uint32_t format = current_format;
  DiffVerdict verdict = DiffVerdict::lost_coverage;
  std::string before;  // the paths, as they were given
  std::string after;
  std::vector<std::string> before_runs;  // the paths of the runs that count, oldest first
  std::vector<std::string> after_runs;
  bool synthetic = false;  // any run is
  double tolerance = default_tolerance;
  std::uint64_t compared = 0;                   // cases on pairs with a result on both sides
  std::vector<std::string> incomplete_reasons;  // other than `lost`
  std::vector<DiffGroup> groups;                // by kind, the widest first; bounded
  std::vector<DiffSpeed> speeds;                // each case, over all its pairs
  std::vector<CaseChange> newly_failing;
  std::vector<CaseChange> slower;
  std::vector<CaseChange> lost;  // had a result before, and has none now
  std::vector<CaseChange> still_failing;
  std::vector<CaseChange> newly_passing;
  std::vector<CaseChange> faster;
  std::vector<CaseChange> added;     // passes now, and had no result to compare with
  std::vector<FactChange> versions;  // boots too
  std::vector<FactChange> settings;  // flags, and hosts' and ports' configuration
  std::vector<std::string> notes;

  [[nodiscard]] const std::vector<CaseChange>& changes(DiffKind kind) const {
    return this->*list_of(kind);
  }
  [[nodiscard]] std::vector<CaseChange>& changes(DiffKind kind) { return this->*list_of(kind); }
  [[nodiscard]] bool has_sets() const { return before_runs.size() + after_runs.size() > 2; }

  // 1 on a regression, 3 on lost coverage. A case that failed before too is neither.
  [[nodiscard]] ExitCode exit_code() const {
    if (verdict == DiffVerdict::no_regression) return ExitCode::pass;
    return verdict == DiffVerdict::regression ? ExitCode::fail : ExitCode::incomplete;
  }

  void fields(auto& field) {
    BY_NAME(field, format, verdict, before, after, before_runs, after_runs, synthetic, tolerance,
            compared, incomplete_reasons, groups, speeds, newly_failing, slower, lost,
            still_failing, newly_passing, faster, added, versions, settings, notes);
  }

 private:
  using List = std::vector<CaseChange> RunDiff::*;
  static List list_of(DiffKind kind);
};

struct DiffSide {
  std::string name;
  std::span<const StoredRun> runs;  // oldest first, and at least one
  std::vector<UnreadableRun> unreadable;
  std::vector<std::string> notes;  // what else was left out
};

// A pure function of the runs. `tolerance` is the fraction by which a figure may get worse.
RunDiff compare_runs(const DiffSide& before, const DiffSide& after,
                     double tolerance = default_tolerance);

// "10%", "10" or "0.1". Throws InputError.
double parse_tolerance(std::string_view text);

}  // namespace pairqual
