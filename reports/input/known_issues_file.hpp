// The table of known issues. docs/history.md describes its columns.
#pragma once

#include <string>
#include <vector>

#include "matrix/history/known_issue.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual {

// Throws InputError with the file, the line and the cause.
std::vector<KnownIssue> read_known_issues(const std::string& path, TableNotes* notes = nullptr);

}  // namespace pairqual
