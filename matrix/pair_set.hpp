// Sets of directed pairs over a numbered list of devices.
#pragma once

#include <compare>
#include <cstdint>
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
  explicit PairSet(std::size_t devices) : devices_{devices}, bits_(devices * devices) {}

  void insert(Pair pair) { bits_[position(pair)] = true; }
  void erase(Pair pair) { bits_[position(pair)] = false; }
  [[nodiscard]] bool contains(Pair pair) const { return bits_[position(pair)]; }
  [[nodiscard]] std::size_t device_count() const { return devices_; }
  [[nodiscard]] std::size_t size() const;
  // By initiator, then by target.
  [[nodiscard]] std::vector<Pair> list() const;

  // One string for each initiator, holding its targets' indexes: ["1-2", "0,2", ""].
  void json(JsonCursor& cursor);

  bool operator==(const PairSet&) const = default;

 private:
  [[nodiscard]] std::size_t position(Pair pair) const {
    return pair.initiator * devices_ + pair.target;
  }

  std::size_t devices_ = 0;
  std::vector<bool> bits_;
};

}  // namespace pairqual
