// Names the causes of degradation, with the figures.
#pragma once

#include <vector>

#include "matrix/speed/degradation.hpp"

namespace pairqual::diagnosis {

void add_degraded_findings(const AttemptTable& table, const Degradation& degradation,
                           std::vector<Finding>& findings);

}  // namespace pairqual::diagnosis
