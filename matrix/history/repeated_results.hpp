// A result that was imported more than once, perhaps with more facts, is one result.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "matrix/records/run_record.hpp"

namespace pairqual {

inline constexpr std::string_view no_reason_given = "the source gives no reason";

// The end of the text whose hash is an imported attempt's id.
std::string versions_key(const std::string& boot, const Facts& versions);

// The results of one file, or of one import. Alike results within it all count.
struct ResultSource {
  RunRecord* record = nullptr;
  std::span<Attempt> attempts;
};

// Attempts are one result if they have the same id, or if they come from different sources, have
// the same `result_digest` and devices, and agree on every fact that both know. They all get the id
// of the first, and every fact that any of them has.
void merge_repeated_results(std::span<const ResultSource> sources);
// Each import is a source.
void merge_repeated_results(std::vector<StoredRun>& runs);

}  // namespace pairqual
