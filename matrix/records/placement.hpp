// Where a device is cabled.
#pragma once

#include <string>

namespace pairqual {

struct Placement {
  std::string device;
  std::string rail;         // empty if it is not known
  std::string leaf_switch;  // likewise

  void fields(auto& field) {
    field("device", device);
    field.unless_empty("rail", rail);
    field.unless_empty("switch", leaf_switch);
  }
};

}  // namespace pairqual
