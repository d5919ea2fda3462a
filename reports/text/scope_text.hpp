// What a verdict is a verdict on: how much of the plan was done, and under which limits.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

// Whether all that was planned has a result, and no device was left out. False with no plan.
bool covers_the_plan(const Summary& summary);
// "100% of the plan: ...". With no plan, how many of the possible pairs were tested.
std::string coverage_sentence(const Summary& summary, std::span<const StoredRun> runs);

// One line for each kind of limit, also where there was none.
std::vector<Observation> applied_limits(std::span<const StoredRun> runs);
// Only the limits that depend on the rate, whose figures the command does not show.
std::vector<std::string> limits_by_rate(std::span<const StoredRun> runs);

}  // namespace pairqual
