// How one link's failures came and went across its cases, and what that asks of its passes now.
#pragma once

#include <functional>
#include <vector>

#include "base/statistics.hpp"
#include "matrix/history/chronology.hpp"

namespace pairqual::diagnosis {

// The passes before a failure or after the last one, by their positions among the link's results.
// Only those count that repeat a test which has failed on the link, in a job without either
// failure.
struct Interval {
  std::optional<std::size_t> after;   // the failure that it follows
  std::optional<std::size_t> before;  // and the one that ends it
  std::uint64_t passes = 0;
  std::uint64_t turns = 0;  // that hold those passes
  std::size_t first_pass = 0;
  std::size_t last_pass = 0;
  bool recovered = false;
};

// Cases that run together often fail together, so rates and streaks are counted in turns: a turn
// ends with its job, or when a planned case comes round again.
class Course {
 public:
  // Whether an end rebooted or changed a version between two attempts.
  using Changed = std::function<bool(const Row&, const Row&)>;

  // `cells` are those of one link, which has failed.
  Course(const AttemptTable& table, const Chronology& order, std::span<const Cell> cells,
         std::uint64_t passes_to_clear, const Changed& changed);

  std::vector<const Row*> results;  // oldest first
  std::vector<Interval> intervals;  // one more than there are failures
  std::uint64_t relapses = 0;

  // From the first recovery that still matters to the last failure. Empty if there is none.
  [[nodiscard]] Tally turns() const { return turns_; }
  // The shortest streak that this rate makes less than 1% likely.
  [[nodiscard]] std::uint64_t streak_needed() const;
  // The turns since the cell's last failure, if that is part of the latest relapse and they are
  // fewer than streak_needed().
  [[nodiscard]] std::optional<std::uint64_t> short_streak(const Cell& cell) const;

 private:
  struct Counted {
    std::size_t position = 0;
    std::uint64_t turn = 0;
  };

  void count_results(const AttemptTable& table);
  void end_streak(std::uint64_t streak, bool recovered);
  [[nodiscard]] Interval interval_of(std::span<const Counted> passes, const Counted* after,
                                     const Counted* before, bool in_any_job) const;

  const Chronology* order_;
  std::vector<Counted> counted_;  // the failures, and the passes of tests that have failed
  Tally turns_;
  std::uint64_t failures_ = 0;  // since the last matter was closed
  std::size_t relapsed_at_ = 0;
};

}  // namespace pairqual::diagnosis
