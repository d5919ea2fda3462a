// The rounds of `pairqual watch`, and what stays of those that are no longer read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

// A round is a run of `run` or `exec` with this label. Its value is the watcher's host.
inline constexpr const char* watch_label = "watch";

// The attempts of one case on one pair.
struct CaseCounts {
  std::string initiator;
  std::string target;
  bool directed = true;
  std::string case_name;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t errors = 0;
  std::uint64_t not_applicable = 0;
  std::optional<Timestamp> first_failure;
  std::optional<Timestamp> last_failure;

  void fields(auto& field) {
    BY_NAME(field, initiator, target, directed);
    field("case", case_name);
    BY_NAME(field, passed, failed, skipped, errors, not_applicable, first_failure, last_failure);
  }
};

// Only counts: no verdict and no standing of today may depend on these rounds.
struct RoundCounts {
  bool synthetic = false;
  std::uint64_t runs = 0;
  std::uint64_t attempts = 0;
  std::optional<Timestamp> first;
  std::optional<Timestamp> last;
  std::vector<CaseCounts> cases;  // sorted by pair, direction and case

  void add(const StoredRun& run);

  void fields(auto& field) { BY_NAME(field, synthetic, runs, attempts, first, last, cases); }
};

// A watcher's file in the history folder, watch-HOST.removed.json. It is replaced in one step,
// before the folders that it counts are removed.
struct RemovedRounds {
  std::uint32_t format = current_format;
  std::vector<RoundCounts> counts;   // of real rounds, and of synthetic ones
  std::vector<std::string> leaving;  // folders beside the file that are counted, and may be there

  void fields(auto& field) { BY_NAME(field, format, counts, leaving); }
};
inline constexpr std::string_view removed_rounds_suffix = ".removed.json";

}  // namespace pairqual
