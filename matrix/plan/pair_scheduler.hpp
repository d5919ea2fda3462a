// Hands out pairs so that no device is in two at once, and none waits for a slow pair of others.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>

#include "matrix/records/pair_set.hpp"

namespace pairqual {

class PairScheduler {
 public:
  using Admits = std::function<bool(Pair)>;

  // With an `order`, which must outlive this and have no pair twice, the first pair in it that is
  // free is taken.
  explicit PairScheduler(const PairSet& pairs, std::span<const Pair> order = {});

  // They must not be waiting already.
  void add(std::span<const Pair> pairs);
  // What is added from now on is taken as it fits best. None may be waiting.
  void forget_order() { order_ = {}; }
  // A waiting pair whose devices are both free. They are busy until it is given back. A pair that
  // `admits` refuses is dropped.
  std::optional<Pair> take(const Admits& admits = {});
  void give_back(Pair pair);
  // Gives back one device of a pair.
  void set_free(DeviceIndex device);
  // Drops the device's waiting pairs.
  void withdraw(DeviceIndex device);

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

 private:
  std::optional<Pair> first_in_order(const Admits& admits);
  std::optional<Pair> best_fit(const Admits& admits);
  [[nodiscard]] std::optional<std::vector<DeviceIndex>> few_idle_peers_of(DeviceIndex device) const;
  bool can_run(Pair pair, const Admits& admits);
  void remove(Pair pair);

  PairSet waiting_;
  std::vector<bool> busy_;
  std::vector<std::size_t> left_;  // waiting pairs of each device

  // With an order, only its first waiting pairs are due. Positions are those in the order.
  std::span<const Pair> order_;
  std::size_t first_not_due_ = 0;
  PairSet due_;
  std::vector<std::vector<std::size_t>> due_positions_;  // by device; some are no longer waiting
  std::set<std::size_t> freed_positions_;  // a device of theirs is free since they were last tried

  // With no order.
  PairSet peers_;                           // both directions of every pair that was added
  std::vector<DeviceIndex> idle_;           // free, and with no waiting pair among themselves
  std::vector<DeviceIndex> fresh_;          // free, and not yet compared with the idle ones
  std::vector<std::uint64_t> idle_number_;  // by device; it rises along `idle_`, and is 0 elsewhere
  std::uint64_t last_idle_number_ = 0;
};

}  // namespace pairqual
