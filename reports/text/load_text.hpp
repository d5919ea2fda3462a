// The figures of the load rounds, for a person.
#pragma once

#include "matrix/records/summary.hpp"

namespace pairqual {

// One sentence for each load case: its aggregate bandwidth, and that of a pair.
std::vector<std::string> load_sentences(const Summary& summary);

}  // namespace pairqual
