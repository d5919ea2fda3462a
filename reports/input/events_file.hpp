// The table of `report --events`. docs/history.md gives its columns.
#pragma once

#include <string>
#include <vector>

#include "matrix/history/host_event.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual {

// Oldest first. Throws InputError.
std::vector<HostEvent> read_events(const std::string& path, TableNotes* notes = nullptr);

}  // namespace pairqual
