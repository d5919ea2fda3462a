// `report --list devices` and `--list hosts`: what an operator takes out of service.
#pragma once

#include <string>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

struct DrainList {
  std::string lines;
  std::vector<std::string> notices;  // all that is wrong and that the lines do not show
};

DrainList device_list(const Summary& summary);
DrainList host_list(const Summary& summary);

}  // namespace pairqual
