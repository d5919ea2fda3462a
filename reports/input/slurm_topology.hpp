// Slurm's topology.conf, and what `scontrol show topology` prints.
#pragma once

#include <string_view>
#include <vector>

#include "matrix/topology/topology.hpp"
#include "reports/input/csv_table.hpp"

namespace pairqual {

bool is_slurm_topology(std::string_view text);

// One row for each host, with its leaf switch or its block. Throws InputError.
std::vector<TopologyRow> slurm_topology_rows(std::string_view text, TableNotes& notes);

}  // namespace pairqual
