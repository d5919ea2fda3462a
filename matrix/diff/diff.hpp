// What changed between two runs: outcomes, speed, versions and settings.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/fields.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

inline constexpr double default_tolerance = 0.1;

// One case on one pair, in both runs.
struct CaseChange {
  std::string initiator;
  std::string target;
  bool directed = true;
  std::string case_name;
  std::string before;  // "3 of 3 passed", "not run", "94.1 Gb/s"
  std::string after;
  std::string detail;  // the first fault, why it did not run, or how far a figure moved

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed);
    field("case", case_name);
    BY_NAME(field, before, after);
    field.unless_empty("detail", detail);
  }
};

enum class DiffVerdict : std::uint8_t { regression, lost_coverage, no_regression };
constexpr auto names_of(DiffVerdict) {
  return names("regression", "lost-coverage", "no-regression");
}

struct RunDiff {
  std::uint32_t format = current_format;
  DiffVerdict verdict = DiffVerdict::lost_coverage;
  std::string before;  // the runs' paths
  std::string after;
  bool synthetic = false;  // either is
  double tolerance = default_tolerance;
  std::uint64_t compared = 0;  // cases on pairs with a result in both runs
  std::vector<CaseChange> newly_failing;
  std::vector<CaseChange> slower;
  std::vector<CaseChange> lost;  // had a result before, and has none now
  std::vector<CaseChange> still_failing;
  std::vector<CaseChange> newly_passing;
  std::vector<CaseChange> faster;
  std::vector<FactChange> versions;  // boots too
  std::vector<FactChange> settings;  // flags, and hosts' and ports' configuration
  std::vector<std::string> notes;

  // 1 on a regression, 3 on lost coverage. A case that failed before too is neither.
  [[nodiscard]] ExitCode exit_code() const {
    if (verdict == DiffVerdict::no_regression) return ExitCode::pass;
    return verdict == DiffVerdict::regression ? ExitCode::fail : ExitCode::incomplete;
  }

  void fields(auto& field) {
    BY_NAME(field, format, verdict, before, after, synthetic, tolerance, compared, newly_failing,
            slower, lost, still_failing, newly_passing, faster, versions, settings, notes);
  }
};

// A pure function of the runs. `tolerance` is the fraction by which a figure may get worse.
RunDiff compare_runs(const StoredRun& before, const StoredRun& after,
                     double tolerance = default_tolerance);

// For a terminal.
std::string diff_text(const RunDiff& diff);

// "10%" or "0.1". Throws InputError.
double parse_tolerance(std::string_view text);

}  // namespace pairqual
