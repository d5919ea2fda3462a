// The likely cause of a failure while the run is still going, before there are findings.
#pragma once

#include <compare>
#include <cstdint>

namespace pairqual {

struct LikelyCause {
  enum class Of : std::uint8_t { pair, device, group };

  Of of = Of::pair;
  std::uint32_t number = 0;  // of the device or the group

  auto operator<=>(const LikelyCause&) const = default;
};

}  // namespace pairqual
