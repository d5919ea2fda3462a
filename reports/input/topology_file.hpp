// The file that --topology names: a table, Slurm's topology.conf, or ibnetdiscover's output.
#pragma once

#include <string>
#include <vector>

#include "matrix/topology/topology.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual {

// Throws InputError with the file, the line and the cause.
std::vector<TopologyRow> read_topology(const std::string& path, TableNotes* notes = nullptr);

}  // namespace pairqual
