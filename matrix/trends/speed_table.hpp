// One figure of one workload, on each pair and in each run. All that finding a slowdown needs.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/end.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual::trends {

using RunNumber = std::uint32_t;  // in the order of time
using TrackIndex = std::uint32_t;
using TrackList = std::vector<TrackIndex>;  // ascending
using ChangeId = std::uint32_t;

// A smaller drop is no slowdown, however sure it is: 8%, as a logarithm.
inline constexpr double least_drop = 0.0834;
// A level is one that so many runs have kept.
inline constexpr std::size_t fewest_runs = 3;

struct Sample {
  RunNumber run = 0;
  float speed = 0;  // the logarithm of the bandwidth, or of one over the latency
};

// The figures of one pair: at most one a run, oldest first.
struct Track {
  Pair pair;
  bool undirected = false;
  std::span<const Sample> samples;
};

// Devices with an equal number have that thing in common.
struct DeviceTraits {
  static constexpr std::uint32_t unknown = UINT32_MAX;

  std::uint32_t host = unknown;
  std::uint32_t model = unknown;
  std::uint32_t leaf_switch = unknown;
  std::uint32_t rail = unknown;
};

// A new version or an event at one end of a pair, with the first run that had it.
struct Change {
  ChangeId id = 0;
  End end = End::initiator;
  RunNumber run = 0;
};

struct SpeedTable {
  std::span<const DeviceTraits> devices;
  std::vector<Track> tracks;
  RunNumber runs = 0;
  // Oldest first. It is asked only once something has slowed down.
  std::function<std::vector<Change>(TrackIndex)> changes_of;
};

}  // namespace pairqual::trends
