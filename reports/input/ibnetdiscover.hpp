// What ibnetdiscover prints: its topology file, or its list of ports (-p).
#pragma once

#include <string_view>
#include <vector>

#include "matrix/topology/topology.hpp"

namespace pairqual {

bool is_ibnetdiscover_output(std::string_view text);

// One row for each port of a card that is cabled to a switch. A row's `devices` are what the card's
// description says, and are empty if it names no host. Throws InputError.
std::vector<TopologyRow> ibnetdiscover_rows(std::string_view text);

}  // namespace pairqual
