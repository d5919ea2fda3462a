// The rules by which a passing case is too slow or too lossy on a link.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// Worst first. `unclear`: its figures neither clear it nor call for a retest. `unjudged`: no rule
// applies to it.
enum class Reading : std::uint8_t { degraded, unconfirmed, unclear, fine, unjudged };

// The attempts of one case on one link in one run, and what the rules make of them.
struct Series {
  const Cell* cell = nullptr;
  std::span<const Row> rows;

  UsuallyEmpty<std::vector<std::string>> reasons;  // why it is degraded
  double of_limit = 1;  // if unconfirmed, its figure as a fraction of the least that would do
  Reading reading = Reading::unjudged;
  bool only_lossy = false;         // unconfirmed for its retransmissions and nothing else
  std::uint32_t wanted_alone = 0;  // if unconfirmed, it should have run alone so many times
  std::uint32_t wanted_as_baseline = 0;

  // Whether it was run again after the plan, and whether that can still be of use.
  [[nodiscard]] std::size_t follow_ups() const;
  [[nodiscard]] bool can_retest() const;
  [[nodiscard]] std::uint32_t times_alone() const;
};

// Judges series that are alike, in one run: the same case, on the same kind of ports and route.
// `allowed_gbps` gives what each one's links allow, or 0 if that is unknown.
void judge_like_series(std::span<Series* const> like, std::span<const double> allowed_gbps,
                       const DegradationLimits& limits);

}  // namespace pairqual::diagnosis
