// Sets of directed pairs over a numbered list of devices.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "base/end.hpp"

namespace pairqual {

class JsonCursor;

using DeviceIndex = std::uint32_t;

struct Pair {
  DeviceIndex initiator = 0;
  DeviceIndex target = 0;

  DeviceIndex operator[](End end) const { return end == End::initiator ? initiator : target; }
  auto operator<=>(const Pair&) const = default;
};

// One bit a pair, so that the million pairs of 1,024 devices take 128 KiB.
class PairSet {
 public:
  PairSet() = default;
  explicit PairSet(std::size_t devices)
      : devices_{devices}, words_((devices * devices + 63) / 64) {}

  void insert(Pair pair) {
    size_ += contains(pair) ? 0 : 1;
    words_[position(pair) / 64] |= bit(pair);
  }
  void erase(Pair pair) {
    size_ -= contains(pair) ? 1 : 0;
    words_[position(pair) / 64] &= ~bit(pair);
  }
  // Every pair that the device is in.
  void erase_device(DeviceIndex device) {
    for (DeviceIndex peer = 0; peer < devices_; ++peer) {
      erase({device, peer});
      erase({peer, device});
    }
  }
  [[nodiscard]] bool contains(Pair pair) const {
    return (words_[position(pair) / 64] & bit(pair)) != 0;
  }
  [[nodiscard]] std::size_t device_count() const { return devices_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  // In ascending order.
  [[nodiscard]] std::vector<DeviceIndex> targets_of(DeviceIndex initiator) const;
  // By initiator, then by target.
  [[nodiscard]] std::vector<Pair> list() const;

  // One string for each initiator, holding its targets' indexes: ["1-2", "0,2", ""].
  void json(JsonCursor& cursor);

  bool operator==(const PairSet&) const = default;

 private:
  [[nodiscard]] std::size_t position(Pair pair) const {
    return pair.initiator * devices_ + pair.target;
  }

  [[nodiscard]] std::uint64_t bit(Pair pair) const {
    return std::uint64_t{1} << position(pair) % 64;
  }

  std::size_t devices_ = 0;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> words_;
};

// For each device, the lowest device that some chain of these pairs joins it to.
std::vector<DeviceIndex> connected_groups(std::size_t devices, std::span<const Pair> pairs);

}  // namespace pairqual
