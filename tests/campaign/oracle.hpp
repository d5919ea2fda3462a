// Tells whether any diagnosis could be expected to name the faults. It never sees the findings.
#pragma once

#include "tests/campaign/scenario.hpp"

namespace pairqual::campaign {

// Names a rival of a fault that struck, if there is one that no allowed control can tell from it,
// and that the attempts do not make 20 times less likely. The likelihoods are summed over all
// rates, spans and levels of noise, each weighted by its chance of being drawn.
std::optional<std::string> undecidable_rival(const Scenario& scenario, std::span<const Try> log);

}  // namespace pairqual::campaign
