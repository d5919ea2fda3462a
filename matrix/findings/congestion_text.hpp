// Puts a bottleneck into words.
#pragma once

#include "matrix/records/finding.hpp"
#include "matrix/speed/bottlenecks.hpp"

namespace pairqual::diagnosis {

// "12.1 Gb/s under load, 390 alone".
std::string flow_figures(const Flow& flow);

// `congestion` if one of its flows does better alone. If none has been run alone it is `ambiguous`.
Finding finding_of(const AttemptTable& table, const Bottleneck& bottleneck);

}  // namespace pairqual::diagnosis
