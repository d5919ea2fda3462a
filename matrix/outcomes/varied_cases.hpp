// Finds the sweeps among the cases, and the figures of their curves.
#pragma once

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual::diagnosis {

// Sets `sweeps`, and the `curve` of each pair's variants. The pairs must be those that
// count_health() made of the table. The rows of a program's table of sizes, which are named
// CASE/BYTES, are a sweep too.
void add_sweeps(const AttemptTable& table, Summary& summary);

}  // namespace pairqual::diagnosis
