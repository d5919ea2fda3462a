// The limits of a table's ports, as each inventory of its runs lists them.
#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/speed/port_limits.hpp"

namespace pairqual::diagnosis {

// A port that has less than the others of its model, as it was last listed so.
struct WeakPort {
  DeviceIndex device = 0;
  std::uint32_t run = 0;
  const DeviceInventory* facts = nullptr;
  UsualLinks usual;
  std::vector<Shortfall> shortfalls;
  bool put_right = false;  // as a later run shows
  bool strict = false;     // some run that found it so was strict
};

// What the two ports of an attempt allow it.
struct PairLimits {
  bool software = false;
  double rated_gbps = 0;             // as rating_gbps()
  const Ceiling* ceiling = nullptr;  // null if none is known
  // Its queue pairs may all fall on one member of a bond, so a figure above its rating is luck.
  bool may_collide = false;

  // The part of a figure that can be expected again.
  [[nodiscard]] double without_luck(double gbps) const {
    return may_collide && rated_gbps > 0 ? std::min(gbps, rated_gbps) : gbps;
  }
};

class ListedPorts {
 public:
  explicit ListedPorts(const AttemptTable& table);

  [[nodiscard]] PairLimits limits_of(const Row& row) const;
  // By device.
  [[nodiscard]] const std::map<DeviceIndex, WeakPort>& weak() const { return weak_; }
  // Of the port at that end, when the attempt ran.
  [[nodiscard]] std::span<const Shortfall> shortfalls_at(const Row& row, End end) const;

 private:
  struct Port {
    bool spreads = false;
    // For traffic that keeps to one member of a bond, and for traffic that spreads.
    std::array<double, 2> rating{};
    std::array<Ceiling, 2> ceiling;
    std::vector<Shortfall> shortfalls;
  };

  void add(std::uint32_t run, DeviceIndex device, const DeviceInventory& facts,
           const UsualLinks& usual);
  [[nodiscard]] bool has_many_queues(const Row& row) const;

  const AttemptTable& table_;
  std::unordered_map<const DeviceInventory*, Port> ports_;  // of hardware
  std::map<DeviceIndex, WeakPort> weak_;
};

}  // namespace pairqual::diagnosis
