// How much of what the runs planned has been done.
#pragma once

#include <functional>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual::diagnosis {

// Sets the planned and the finished pairs of its coverage. `is_open` says whether something is left
// to run on a planned pair. The summary must have its pairs.
void count_plan(const AttemptTable& table, const std::function<bool(Pair)>& is_open,
                Summary& summary);

}  // namespace pairqual::diagnosis
