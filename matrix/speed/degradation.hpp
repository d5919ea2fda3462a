// Which passing pairs are degraded, and which retests would settle the doubtful ones.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/outcomes/health.hpp"
#include "matrix/outcomes/outcomes.hpp"
#include "matrix/speed/listed_ports.hpp"

namespace pairqual::diagnosis {

// One attempt, to be run with nothing else running.
struct LoneRun {
  Pair pair;
  CaseIndex workload = 0;
  Purpose purpose = Purpose::retest;  // a baseline is a control
};

struct Degradation {
  DegradedReasons reasons;
  DegradedReasons figures;  // those of the reasons that were measured
  OrderedResults results;   // degraded or clearly fine; none unless something is degraded
  std::map<DeviceIndex, WeakPort> weak_ports;
  // What is degraded where a port is weak. It needs no other cause, and so is not in `results`.
  std::map<DeviceIndex, std::vector<const Cell*>> slow_at_weak_ports;
  RowSet slow;                    // the attempts that were found degraded
  std::vector<const Row*> flaps;  // the attempts during which a link went down
  std::vector<LoneRun> lone_runs;
  std::uint64_t unconfirmed = 0;  // slow results that retests have neither confirmed nor cleared
};

// Each run is judged by itself, since settings and load differ between runs.
Degradation find_degradation(const AttemptTable& table);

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
  bool has_peers = false;          // enough like series for a median
  std::uint32_t wanted_alone = 0;  // if unconfirmed, it should have run alone so many times
  std::uint32_t wanted_as_baseline = 0;
  const Series* faster_variant = nullptr;  // one that it has not kept up with

  // Whether it was run again after the plan, and whether that can still be of use.
  [[nodiscard]] std::size_t follow_ups() const;
  [[nodiscard]] bool can_retest() const;
  [[nodiscard]] std::uint32_t times_alone() const;
  // The best planned bandwidth, or else 1 over the best planned latency.
  [[nodiscard]] std::optional<double> planned_speed() const;
};

// Those of each cell together, in the order of their runs.
std::vector<Series> judged_series(const AttemptTable& table);

// A series is held against a median only if it has so many others like it.
inline constexpr std::size_t fewest_like_pairs = 3;

// Judges series that are alike, in one run: the same case, on the same kind of ports and route.
// `ports` is what they have in common, and `ceilings` has each one's own, or null. `lossless` more
// are folded, and have no figure but a count of 0 retransmissions. Gives whether those are fine.
bool judge_like_series(std::span<Series* const> like, std::size_t lossless, const PairLimits& ports,
                       std::span<const Ceiling* const> ceilings, const RunRecord& run);

// Judges a variant by another of its case, on the same link in the same run.
void judge_variant(Series& series, const Series& faster, const DegradationLimits& limits);

}  // namespace pairqual::diagnosis
