// What users know to have happened to a host, and no run recorded.
#pragma once

#include <cstdint>
#include <string>

#include "base/units.hpp"

namespace pairqual {

struct HostEvent {
  enum class Kind : std::uint8_t { reboot, version, other };

  Timestamp time;
  std::string hosts;  // a list of patterns
  Kind kind = Kind::other;
  std::string text;       // the new version, or the user's own words
  std::string component;  // of a version, as is the next
  std::string before;     // empty if it is not known
};

}  // namespace pairqual
