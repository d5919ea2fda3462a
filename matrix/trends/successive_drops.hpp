// One search gives each pair one drop. This finds those that came before or after it.
#pragma once

#include <vector>

#include "matrix/trends/slowdowns.hpp"

namespace pairqual::trends {

// `found`: what a search of the whole table gave. Parts of the history are searched again.
void add_successive_drops(const SpeedTable& table, double searches, std::vector<SlowGroup>& found);

}  // namespace pairqual::trends
