// Hands out pairs so that no device is in two at once, and none waits for a slow pair of others.
#pragma once

#include <optional>
#include <span>

#include "matrix/pair_set.hpp"

namespace pairqual {

class PairScheduler {
 public:
  // With an `order`, which must outlive this, the first pair in it that is free is taken.
  explicit PairScheduler(const PairSet& pairs, std::span<const Pair> order = {});

  // A waiting pair whose devices are both free. They are busy until it is given back.
  std::optional<Pair> take();
  void give_back(Pair pair);
  // Drops the device's waiting pairs.
  void withdraw(DeviceIndex device);

  [[nodiscard]] std::size_t waiting() const { return waiting_count_; }

 private:
  std::optional<Pair> take_in_order();
  void remove(Pair pair);
  void set_free(DeviceIndex device);

  PairSet waiting_;
  std::size_t waiting_count_;
  std::span<const Pair> order_;
  bool ordered_;
  std::vector<bool> busy_;          // kept only with an order
  std::vector<std::size_t> left_;   // waiting pairs of each device
  std::vector<DeviceIndex> idle_;   // free, and with no waiting pair among themselves
  std::vector<DeviceIndex> fresh_;  // free, and not yet compared with the idle ones
};

}  // namespace pairqual
