// What a summary says of one device. docs/devices.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/interned.hpp"

namespace pairqual {

// Worst first.
enum class DeviceStanding : std::uint8_t {
  failing,      // a finding puts a failure in it, or in its host
  degraded,     // a finding says that it, or its host, is slow or unstable
  suspect,      // a finding names it, and cannot tell it from its peer or the way between them
  known_issue,  // one of those, but tracked
  affected,     // its pairs suffer from a cause that lies elsewhere, or has not been found
  slow,         // well under its like with its peers, though no finding says so
  untested,     // no result says anything about it
  incomplete,   // planned attempts gave no result, and its peers are not the reason
  replaced,     // another card has its name now
  cleared,      // a finding named it, and it passes again
  pass,
};
constexpr auto names_of(DeviceStanding) {
  return names("failing", "degraded", "suspect", "known-issue", "affected", "slow", "untested",
               "incomplete", "replaced", "cleared", "pass");
}

// Whether a finding that stands holds something against the device itself.
constexpr bool is_named(DeviceStanding standing) {
  return standing <= DeviceStanding::suspect;
}

// Of the data, whichever end posts the request. An undirected result has `both`.
enum class DataDirection : std::uint8_t { in, out, both };
constexpr auto names_of(DataDirection) {
  return names("in", "out", "both");
}

// One case, in one direction.
struct DeviceBandwidth {
  Interned case_name;
  DataDirection direction = DataDirection::in;
  double gbps = 0;  // the median with its peers
  std::uint32_t peers = 0;
  std::optional<double> like_gbps;  // the median of the devices like it; absent if there are none
  std::optional<double> of_like;
  bool slow = false;

  void fields(auto& field) {
    field("case", case_name);
    BY_NAME(field, direction, gbps, peers, like_gbps, of_like, slow);
  }
};

struct DeviceHealth {
  std::string device;  // HOST/* stands for what is missing from a host
  std::string host;    // empty if its name has none
  DeviceStanding standing = DeviceStanding::pass;
  std::string reason;  // for people; empty for a pass

  // As it was last listed. Empty or absent where that is not known.
  std::string model;
  std::string firmware;
  std::string guid;
  std::string driver;  // with its version
  std::string link_layer;
  std::string pcie;  // "x16 and 32 GT/s"
  std::optional<double> rate_gbps;
  std::optional<double> usual_rate_gbps;  // only if the port has less than it should

  // Those of `bandwidth` that a table shows.
  std::optional<DeviceBandwidth> in;
  std::optional<DeviceBandwidth> out;
  std::vector<DeviceBandwidth> bandwidth;

  void fields(auto& field) {
    BY_NAME(field, device, host, standing);
    field.unless_empty("reason", reason);
    field.unless_empty("model", model);
    field.unless_empty("firmware", firmware);
    field.unless_empty("guid", guid);
    field.unless_empty("driver", driver);
    field.unless_empty("link_layer", link_layer);
    field.unless_empty("pcie", pcie);
    BY_NAME(field, rate_gbps, usual_rate_gbps, in, out);
    field.unless_empty("bandwidth", bandwidth);
  }
};

}  // namespace pairqual
