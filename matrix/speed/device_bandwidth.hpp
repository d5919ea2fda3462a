// Each device's bandwidth in and out, beside that of the devices like it.
#pragma once

#include <span>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual::diagnosis {

// What makes devices comparable.
struct PortKind {
  std::string model;
  double rated_gbps = 0;  // as rating_gbps(); 0 if it is not known
  bool software = false;
  bool replaced = false;  // its figures are those of the past
};

// By device, in the order of the cases. `pairs` are those of the table, whose figures it uses.
std::vector<std::vector<DeviceBandwidth>> device_bandwidths(const AttemptTable& table,
                                                            std::span<const PairHealth> pairs,
                                                            std::span<const PortKind> kinds);

// The one to show for `in` or `out`: the slowest of the slow, or else that of the fastest case.
std::optional<DeviceBandwidth> telling_bandwidth(std::span<const DeviceBandwidth> all,
                                                 DataDirection direction);

}  // namespace pairqual::diagnosis
