// Gathers the flows that suffer under load by what they have in common.
#pragma once

#include <span>

#include "matrix/speed/load_flows.hpp"

namespace pairqual::diagnosis {

enum class SiteKind : std::uint8_t { device, host, leaf_switch };

struct Bottleneck {
  SiteKind kind = SiteKind::device;
  std::vector<std::string> sites;    // empty if the flows have no site in common
  std::vector<DeviceIndex> devices;  // the flows' ends at those sites, or all their ends
  std::vector<const Flow*> flows;
  std::size_t fine_there = 0;  // flows that touch those sites and do not suffer
};

// Each suffering flow is in exactly one of them.
std::vector<Bottleneck> find_bottlenecks(const AttemptTable& table,
                                         std::span<const Flow* const> suffering,
                                         std::span<const Flow* const> fine);

}  // namespace pairqual::diagnosis
