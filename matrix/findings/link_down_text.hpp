// Says which link of a device went down, and when.
#pragma once

#include <span>
#include <string>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

struct LinkDownText {
  std::string what;  // "its link went down", "the link of its bond member eth2 went down"
  std::string when;  // " at 2026-11-09 03:28:07 UTC", with its space; empty if it is not known
};

// From the attempts during which it happened.
LinkDownText link_down_text(DeviceIndex device, std::span<const Row* const> rows);

}  // namespace pairqual::diagnosis
