// A diagnosis reads no evidence files, so a wrong neighbour entry comes to it in the attempt's
// reason. Both sides of that are here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "matrix/records/evidence.hpp"

namespace pairqual {

// To be added to the reason. Empty if neither end has such an entry.
std::string wrong_neighbours(const Evidence& evidence);
// One sentence for each that was added.
std::vector<std::string> wrong_neighbours_in(std::string_view reason);

}  // namespace pairqual
