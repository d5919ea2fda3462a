// Whether a later attempt repeats an earlier one of the same case, and so can take its place.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/rate_limit.hpp"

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
// Whether two attempts on one pair had their buffers on different cards. Either may be null.
bool uses_other_gpus(const Attempt* earlier, const Attempt* later);

// Whether its command has the direction only in the order of ASCEND_RT_VISIBLE_DEVICES. On a rising
// pair, it then ran just as a command with {cards} and no direction does.
bool orders_cards_by_direction(const TestedAs& tested);

// For two that are not the same: "--mtu was 1024, and is now not set". It ends with the --name that
// would make them one, if there is such.
std::string workload_difference(const TestedAs& earlier, const TestedAs& later);

// Whether the cell has passes other than later ones of another workload, which change nothing.
bool is_flaky(const AttemptTable& table, const Cell& cell);

// The limits and output patterns by which an attempt was judged, or was to be. A later one takes
// its place only if it was judged no more mildly. Most runs have none.
class MissedLimits {
 public:
  explicit MissedLimits(const TestedAs& earlier);

  // Whether its run has these patterns and, if it passed, it would have under these limits too.
  [[nodiscard]] bool met_by(const TestedAs& later) const { return unmet(&later).empty(); }
  // Whether all that meets these also meets the others.
  [[nodiscard]] bool include(const MissedLimits& others) const;
  // "--min-gbps 90". With `later`, only those that it does not meet.
  [[nodiscard]] std::string text(const TestedAs* later = nullptr) const;
  // A sentence on how to accept the patterns that `later` has changed, or nothing.
  [[nodiscard]] std::string way_out(const TestedAs& later) const;

 private:
  static constexpr double unlimited = std::numeric_limits<double>::infinity();

  struct Pattern {
    std::string_view flag;
    std::string_view text;
    std::string_view unit;  // of a bandwidth pattern

    [[nodiscard]] bool is_kept_by(const RunRecord& run) const;
    bool operator==(const Pattern&) const = default;
  };

  [[nodiscard]] std::vector<std::string> unmet(const TestedAs* later) const;
  [[nodiscard]] std::vector<std::string> unmet_by_rate(const TestedAs* later) const;

  double min_gbps_ = 0;
  double max_latency_us_ = unlimited;
  // In place of those two where they depend on a rate that is not on record, as if nothing ran.
  RateLimit gbps_by_rate_;
  RateLimit latency_by_rate_;
  bool was_slow_ = false;  // then a pass with no figure shows nothing
  Seconds timeout_{unlimited};
  std::vector<Pattern> patterns_;
};

}  // namespace pairqual::diagnosis
