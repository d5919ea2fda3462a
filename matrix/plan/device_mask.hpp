// Sets of devices as bits, so that a plan decides on many targets with each step.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "matrix/records/pair_set.hpp"

namespace pairqual {

class DeviceMask {
 public:
  explicit DeviceMask(std::size_t devices) : words_(PairSet::words_for(devices)) {}
  explicit DeviceMask(const std::vector<bool>& members) : DeviceMask{members.size()} {
    for (DeviceIndex device = 0; device < members.size(); ++device) set(device, members[device]);
  }

  void set(DeviceIndex device, bool member = true) {
    Word& word = words_[device / PairSet::word_bits];
    word = member ? word | bit_of(device) : word & ~bit_of(device);
  }
  void add(std::span<const DeviceIndex> devices) {
    for (const DeviceIndex device : devices) set(device);
  }
  void add(const DeviceMask& other) { combine(other, std::bit_or{}); }
  void keep(const DeviceMask& other) { combine(other, std::bit_and{}); }
  void remove(const DeviceMask& other) {
    combine(other, [](Word own, Word others) { return own & ~others; });
  }

  [[nodiscard]] bool has(DeviceIndex device) const {
    return (words_[device / PairSet::word_bits] & bit_of(device)) != 0;
  }
  [[nodiscard]] std::size_t count() const {
    std::size_t members = 0;
    for (const Word word : words_) members += static_cast<std::size_t>(std::popcount(word));
    return members;
  }
  [[nodiscard]] std::span<const PairSet::Word> words() const { return words_; }

 private:
  using Word = PairSet::Word;

  static Word bit_of(DeviceIndex device) { return Word{1} << device % PairSet::word_bits; }

  void combine(const DeviceMask& other, auto operation) {
    std::ranges::transform(words_, other.words_, words_.begin(), operation);
  }

  std::vector<Word> words_;
};

// Devices sorted by a key, such as their host.
template <class Key>
class DevicesByKey {
 public:
  // One for each device. They must outlive this.
  explicit DevicesByKey(std::span<const Key> keys) : keys_{keys} {
    for (DeviceIndex device = 0; device < keys.size(); ++device)
      members_[keys[device]].push_back(device);
    for (const auto& [key, members] : members_) {
      if (members.size() > PairSet::words_for(keys.size()))
        large_.try_emplace(key, keys.size()).first->second.add(members);
    }
  }

  // The devices with this one's key.
  [[nodiscard]] DeviceMask like(DeviceIndex device) const {
    DeviceMask mask{keys_.size()};
    add_to(mask, keys_[device]);
    return mask;
  }

  // The devices whose key passes the test.
  [[nodiscard]] DeviceMask where(auto test) const {
    DeviceMask mask{keys_.size()};
    for (const auto& entry : members_) {
      if (test(entry.first)) add_to(mask, entry.first);
    }
    return mask;
  }

 private:
  void add_to(DeviceMask& mask, const Key& key) const {
    const auto ready = large_.find(key);
    ready != large_.end() ? mask.add(ready->second) : mask.add(members_.at(key));
  }

  std::span<const Key> keys_;
  std::map<Key, std::vector<DeviceIndex>> members_;
  std::map<Key, DeviceMask> large_;  // where a mask is shorter than the list
};

}  // namespace pairqual
