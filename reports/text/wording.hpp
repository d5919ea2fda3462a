// The names, counts and sentences that every format shares.
#pragma once

#include <array>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/statistics.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/records/summary.hpp"
#include "reports/text/present.hpp"

namespace pairqual {

inline constexpr std::string_view synthetic_notice =
    "SYNTHETIC: simulated devices or injected faults. This says nothing about hardware.";

// The order in which statuses deserve attention. What was not tested never hides behind a pass.
inline constexpr std::array by_concern{Status::fail,     Status::flaky,    Status::incomplete,
                                       Status::untested, Status::degraded, Status::pass};
std::size_t concern_rank(Status status);

// A program's tests are attempts too, beside the launch that ran them. One sum would count each
// failure twice.
class ProgramTests {
 public:
  explicit ProgramTests(const Summary& summary);

  [[nodiscard]] bool empty() const { return names_.empty(); }
  [[nodiscard]] bool contains(Interned case_name) const { return names_.contains(case_name); }
  [[nodiscard]] Tally on(const PairHealth& pair) const;

 private:
  std::unordered_set<Interned> names_;  // of their cases
};

// Pairs and attempts, added up.
struct PairTally {
  std::array<std::uint64_t, by_concern.size()> pairs{};  // in the order of by_concern
  std::array<std::uint64_t, present_count> now{};        // the same pairs, by Present
  PairCount count;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;

  void add(const PairHealth& pair);
  [[nodiscard]] std::uint64_t pair_count() const { return count.total(); }
  [[nodiscard]] Present worst_now() const;
  [[nodiscard]] Status worst() const { return tone_of(worst_now()); }
  // "1 fail, 55 pass", or in a history "1 failing, 55 cleared".
  [[nodiscard]] std::string statuses() const;
};
PairTally tally_of(const Summary& summary);
PairCount count_pairs(std::span<const PairHealth* const> pairs);

// The lowest bandwidth and the highest latency among a pair's cases. Variants are left out: the
// smallest size would always be the worst.
struct Speeds {
  std::optional<double> gbps;
  std::optional<double> latency_us;
};
Speeds worst_speeds(const PairHealth& pair);
std::vector<std::string> failed_cases(const PairHealth& pair);

// Device names, without their host where all have the same.
class ShortNames {
 public:
  explicit ShortNames(const Summary& summary);

  [[nodiscard]] const std::string& common_host() const { return host_; }
  [[nodiscard]] std::string device(const std::string& name) const;
  [[nodiscard]] std::string pair(const PairHealth& pair) const;

 private:
  std::string host_;
};

// What it is today, but "skip", "error" or "n/a" where that says more.
std::string_view case_result(const CaseHealth& health);

// "FAIL", "ERROR" or "DEGRADED", or why a history no longer counts it: "PASSING AGAIN".
std::string heading_of(const Finding& finding);
// The status whose colour it takes.
Status tone_of(const Finding& finding);
std::string heading_of(Verdict verdict);
// What follows the verdict: what was tested, and the counts of pairs and attempts.
std::string verdict_detail(const Summary& summary);
// "run ID, started TIME", or "12 runs, from TIME to TIME".
std::string describe_runs(std::span<const StoredRun> runs);
// Untested devices, what did not run, coverage, notes and the runs' warnings, each kind bounded.
std::vector<Observation> remarks_of(const Summary& summary, std::span<const StoredRun> runs);

// Three or four significant digits, and never an exponent.
std::string readable_figure(double value);

// One sentence for each load case: its aggregate bandwidth, and that of a pair.
std::vector<std::string> load_sentences(const Summary& summary);

}  // namespace pairqual
