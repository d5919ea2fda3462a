// What a command prints.
#pragma once

#include <string_view>

namespace pairqual {

// Writes results to standard output. Throws EnvironmentError if they cannot be written.
void print_result(std::string_view text);
// Writes one line, prefixed with the program's name, to standard error.
void print_notice(std::string_view text);

}  // namespace pairqual
