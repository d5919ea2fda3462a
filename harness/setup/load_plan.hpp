// The load rounds of a run, from its cases and its pairs.
#pragma once

#include "harness/setup/fleet.hpp"
#include "harness/setup/plan_options.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

// Only usable devices take part. A case for which the pairs allow no round gets one of a single
// pair, which cannot run and so records why.
std::vector<LoadRound> plan_load(const Fleet& fleet, const PlanOptions& options,
                                 const PairSet& planned);

// In one repetition of the plan.
std::size_t attempts_in(std::span<const LoadRound> rounds);

}  // namespace pairqual
