// The sets of pairs that one cause could slow down together.
#pragma once

#include <optional>
#include <vector>

#include "matrix/records/trend.hpp"
#include "matrix/trends/speed_table.hpp"

namespace pairqual::trends {

struct PairGroup {
  SlowScope scope = SlowScope::all;
  std::optional<End> role;  // only the pairs in which its devices have this role
  std::uint32_t key = 0;    // the device, or the trait that its devices share
  TrackList tracks;
};

// Those of one scope and role are together. Of groups with the same pairs, there is only the one
// that blames the least.
std::vector<std::vector<PairGroup>> groups_of(const SpeedTable& table, const TrackList& tracks);

// The key of the device's group, for the scopes that have keys. Otherwise DeviceTraits::unknown.
std::uint32_t key_of(const SpeedTable& table, SlowScope scope, DeviceIndex device);

// Those at either end, ascending.
std::vector<DeviceIndex> devices_on(const SpeedTable& table, const TrackList& tracks);
// Those of them that have the group's key.
std::vector<DeviceIndex> members_of(const SpeedTable& table, const PairGroup& group);

}  // namespace pairqual::trends
