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

// Takes at most about one bit for each possible pair, and far less if an initiator's targets are
// few or lie side by side: a sample of 16,384 devices' pairs takes about 1 MiB, and so do all.
class PairSet {
 public:
  // Device d is bit d % 32 of word d / 32.
  using Word = std::uint32_t;
  static constexpr std::size_t word_bits = 32;
  static std::size_t words_for(std::size_t devices) {
    return (devices + word_bits - 1) / word_bits;
  }

  PairSet() = default;
  explicit PairSet(std::size_t devices);

  void insert(Pair pair);
  void erase(Pair pair);
  // Every pair that the device is in.
  void erase_device(DeviceIndex device);
  // `bits` has words_for(device_count()) words, and no bit beyond the devices.
  void set_targets(DeviceIndex initiator, std::span<const Word> bits);

  [[nodiscard]] bool contains(Pair pair) const;
  [[nodiscard]] std::size_t device_count() const { return rows_.size(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t count_targets_of(DeviceIndex initiator) const;
  // In ascending order.
  [[nodiscard]] std::vector<DeviceIndex> targets_of(DeviceIndex initiator) const;
  // By initiator, then by target.
  [[nodiscard]] std::vector<Pair> list() const;

  // One string for each initiator, holding its targets' indexes: ["1-2", "0,2", ""].
  void json(JsonCursor& cursor);

  bool operator==(const PairSet& other) const;

 private:
  std::size_t size_ = 0;
  std::size_t words_ = 0;                // of a row that holds bits
  std::vector<std::vector<Word>> rows_;  // by initiator
};

// For each device, the lowest device that some chain of these pairs joins it to.
std::vector<DeviceIndex> connected_groups(std::size_t devices, std::span<const Pair> pairs);

}  // namespace pairqual
