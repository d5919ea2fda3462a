// One fabric or one history, made from its seed, diagnosed and graded.
#pragma once

#include <filesystem>

#include "tests/campaign/score.hpp"

namespace pairqual::campaign {

struct Trial {
  std::vector<std::string> rows;  // of the table, in which it counts
  Grade grade = Grade::missed;
  bool struck = true;   // in a history: always
  std::string rival;    // if it is undecidable
  std::string problem;  // the run did not end well, or lost a failure
  std::string planted;
  std::string found;
  std::vector<std::string> summaries;
  std::uint64_t controls = 0;
  double seconds_after_plan = 0;  // simulated

  void fields(auto& field) {
    BY_NAME(field, rows, grade, struck, rival, problem, planted, found, summaries, controls,
            seconds_after_plan);
  }
};

// Every row, in the table's order.
std::vector<std::string> all_rows();
// By the `shown` faults, as they were up to `last_step`.
std::vector<std::string> rows_of(const Scenario& scenario, FaultSet shown, std::uint32_t last_step);

// Runs the real conductor over stubs, into `folder`/run. It prints what a run prints.
Trial try_fabric(const Scenario& scenario, const std::filesystem::path& folder);

// Runs with repairs, relapses, outages and uneven coverage, graded on the findings that stand.
Trial try_history(std::uint64_t seed);

// 200 runs in which one path fails 5% of the time, and all else 0.1% of the time.
struct RarePath {
  bool found = false;
  bool stands = false;  // with no excuse
  bool other_blamed = false;
  bool other_stands = false;

  void fields(auto& field) { BY_NAME(field, found, stands, other_blamed, other_stands); }
};
RarePath try_rare_path(std::uint64_t seed, std::uint32_t devices);

}  // namespace pairqual::campaign
