// One reader for each kind of file that can be imported. Each throws InputError or LineError.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "reports/import/run_builder.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {

void read_result_table(std::string_view text, const ImportOptions& options, RunBuilder& builder);

bool is_ci_log(std::string_view text);
// Whether it starts as a log that a CI server stored.
bool has_time_stamps(std::string_view text);
void read_ci_log(std::string_view text, RunBuilder& builder);

// Finds each test's devices in its properties, in its name, or in the name of its file.
void place_tests(std::span<const TestResult> tests, const std::string& path,
                 const ImportOptions& options, RunBuilder& builder);

// For a file about one pair: the devices that --pattern finds in its path, or else those of the
// flags.
Circumstances devices_of_file(std::string path, const ImportOptions& options);

// Throws InputError unless it is a regular expression with two groups.
void check_device_pattern(const std::string& pattern);

}  // namespace pairqual
