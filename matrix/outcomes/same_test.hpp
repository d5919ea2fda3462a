// Whether a later attempt repeats an earlier one of the same case, and so can take its place.
#pragma once

#include <limits>
#include <string>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// What an attempt tested, or what a plan meant to.
struct TestedAs {
  TestedAs(const AttemptTable& table, const Row& row)
      : run{table.runs()[row.run].record}, attempt{row.attempt}, digest{row.attempt->workload} {}
  TestedAs(const RunRecord& record, Interned planned_case)
      : run{record}, digest{record.digest_of(planned_case)} {}

  const RunRecord& run;
  const Attempt* attempt = nullptr;
  Interned digest;
};

bool is_same_workload(const TestedAs& earlier, const TestedAs& later);

// For two that are not the same: "--mtu was 1024, and is now not set". It ends with the --name that
// would make them one, if there is such.
std::string workload_difference(const TestedAs& earlier, const TestedAs& later);

// Whether the cell has passes other than later ones of another workload, which change nothing.
bool is_flaky(const AttemptTable& table, const Cell& cell);
// That of the cell's last planned attempt with a bandwidth or a latency.
Interned last_measured_workload(const Cell& cell);

// The limits by which an attempt failed. Most failures have none.
class MissedLimits {
 public:
  explicit MissedLimits(const TestedAs& failure);

  // Whether the pass would have been one under these limits too.
  [[nodiscard]] bool met_by(const TestedAs& pass) const;
  // Whether all that meets these also meets the others.
  [[nodiscard]] bool include(const MissedLimits& others) const;
  // "--min-gbps 90".
  [[nodiscard]] std::string text() const;

 private:
  static constexpr double unlimited = std::numeric_limits<double>::infinity();

  double min_gbps_ = 0;
  double max_latency_us_ = unlimited;
  Seconds timeout_{unlimited};
  std::string_view fault_pattern_;
};

}  // namespace pairqual::diagnosis
