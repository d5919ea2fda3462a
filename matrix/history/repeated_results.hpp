// A result that was imported more than once, perhaps with more facts, is one result.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_set>

#include "matrix/records/run_record.hpp"

namespace pairqual {

inline constexpr std::string_view no_reason_given = "the source gives no reason";

// The hash in an imported attempt's id. Its `occasion` is these two texts, or a log's fingerprint.
// Stored histories depend on it: with any change, what is imported again would count twice.
std::uint64_t identity_of(const Attempt& attempt, std::string_view occasion);
std::string occasion_of(std::string_view job, std::optional<Timestamp> time);
std::string versions_key(const std::string& boot, const Facts& versions);
// The same without the duration, the size and the spelling of names. `occasion` has no versions.
std::uint64_t result_digest_of(Attempt attempt, std::string_view occasion);

// The results of one file, or of one import. Alike results within it all count.
struct ResultSource {
  RunRecord* record = nullptr;
  std::span<Attempt> attempts;
};

// Attempts are one result if they have the same id, or if they come from different sources, have
// the same case, devices, outcome and time, and agree on every fact that both know. Without a time,
// they must also have the same job. They all get one id, and every fact that any of them has.
// Returns the copies that lack the job which another has. They must go: each would count as a job
// of its own, and a pass could clear a failure of the same job.
std::unordered_set<const Attempt*> merge_repeated_results(std::span<const ResultSource> sources);
// Each import is a source.
void merge_repeated_results(std::vector<StoredRun>& runs);

}  // namespace pairqual
