// The commands that findings offer, ready to paste into a shell.
#pragma once

#include <string>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// Runs the case of `like` on a pair, as the run of `like` did.
std::string run_command(const AttemptTable& table, const Row& like, Pair pair);
// Empty for an imported result, which has no evidence.
std::string explain_command(const AttemptTable& table, const Row& failure);

}  // namespace pairqual::diagnosis
