// Hands out pairs so that no device is in two at once, and none waits for a slow pair of others.
#pragma once

#include <optional>

#include "matrix/pair_set.hpp"

namespace pairqual {

class PairScheduler {
 public:
  explicit PairScheduler(const PairSet& pairs);

  // A waiting pair whose devices are both free. They are busy until it is given back.
  std::optional<Pair> take();
  void give_back(Pair pair);
  // Drops the device's waiting pairs.
  void withdraw(DeviceIndex device);

  [[nodiscard]] std::size_t waiting() const { return waiting_count_; }

 private:
  void remove(Pair pair);
  void set_free(DeviceIndex device);

  PairSet waiting_;
  std::size_t waiting_count_;
  std::vector<std::size_t> left_;   // waiting pairs of each device
  std::vector<DeviceIndex> idle_;   // free, and with no waiting pair among themselves
  std::vector<DeviceIndex> fresh_;  // free, and not yet compared with the idle ones
};

}  // namespace pairqual
