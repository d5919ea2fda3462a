// What a command prints.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/errors.hpp"
#include "base/units.hpp"

namespace pairqual {

// Writes results to standard output. Throws EnvironmentError if they cannot be written.
void print_result(std::string_view text);
// Writes one line, prefixed with the program's name, to standard error.
void print_notice(std::string_view text);
// Writes to standard error. What nobody can read is no reason to stop, so it never throws.
void print_progress(std::string_view text);

// The exception that is being handled, in words.
std::string current_error_text();
// Does what is left to do once the exit code is known. If that throws, the error is printed, and
// the code becomes 3 unless it is a failure's. `rest` may change `known` as it learns more.
ExitCode finish_with(const ExitCode& known, const std::function<void()>& rest);

// First thing in a process. A file that is opened later would take the number of a standard stream
// that is closed, and get all that is printed.
void fill_closed_streams();

// For a rank, which has deadlines to keep. From here on a reader that stops reading holds up only
// print_result, and that only until a stop signal or the limit below.
void unblock_console();
// Nothing waits for a reader once this much time has passed. An earlier limit stays.
void limit_console_waits(Seconds from_now);
// Before the process ends: gives standard error a short time to take what is left.
void flush_console();

// Where a child's standard output and error go unless they are captured. It leads to our standard
// error, and in a rank it never blocks or closes.
int stray_output_descriptor();

}  // namespace pairqual
