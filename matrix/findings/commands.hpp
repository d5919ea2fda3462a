// The commands that findings offer, ready to paste into a shell.
#pragma once

#include <string>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual {

// The words, each quoted for a POSIX shell if it has to be.
std::string command_line(std::vector<std::string> words);

// A path that a command cannot take for a flag: "./-x" for "-x".
std::string path_argument(const std::string& path);

}  // namespace pairqual

namespace pairqual::diagnosis {  // Runs the case of `like` on a pair, as the run of `like` did.
std::string run_command(const AttemptTable& table, const Row& like, Pair pair);
// Finishes a run that ended early.
std::string resume_command(const StoredRun& run);

// Empty for an imported result, which has no evidence.
std::string explain_command(const AttemptTable& table, const Row& failure);

}  // namespace pairqual::diagnosis
