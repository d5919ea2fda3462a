// The devices, host, time and versions of a result.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace pairqual {

// Where and when a result was obtained. What is unknown is empty.
struct Circumstances {
  std::vector<std::string> devices;  // the initiator first, if `directed`
  bool directed = false;
  std::string host;
  std::string run;
  std::optional<Timestamp> time;
  std::string boot;
  std::map<std::string, std::string> versions;
};

}  // namespace pairqual
