#include "matrix/records/pair_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/json.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::size_t max_devices = 65536;

std::string as_ranges(const std::vector<DeviceIndex>& targets) {
  std::vector<std::string> ranges;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    const DeviceIndex first = targets[index];
    while (index + 1 < targets.size() && targets[index + 1] == targets[index] + 1) ++index;
    const DeviceIndex last = targets[index];
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ",");
}

}  // namespace

std::vector<DeviceIndex> PairSet::targets_of(DeviceIndex initiator) const {
  std::vector<DeviceIndex> targets;
  const std::size_t first = position({initiator, 0});
  const std::size_t end = first + devices_;
  for (std::size_t word = first / 64; word * 64 < end; ++word) {
    for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
      const std::size_t found = word * 64 + std::countr_zero(bits);
      if (found >= first && found < end) targets.push_back(static_cast<DeviceIndex>(found - first));
    }
  }
  return targets;
}

std::vector<Pair> PairSet::list() const {
  std::vector<Pair> pairs;
  pairs.reserve(size_);
  for (DeviceIndex initiator = 0; initiator < devices_; ++initiator) {
    for (const DeviceIndex target : targets_of(initiator)) pairs.push_back({initiator, target});
  }
  return pairs;
}

void PairSet::json(JsonCursor& cursor) {
  std::vector<std::string> rows;
  for (DeviceIndex row = 0; row < devices_; ++row) rows.push_back(as_ranges(targets_of(row)));
  transfer(cursor, rows);
  if (!cursor.reading()) return;
  if (rows.size() > max_devices) cursor.reject(fmt::format("more than {} devices", max_devices));
  *this = PairSet{rows.size()};
  for (DeviceIndex row = 0; row < devices_; ++row) {
    for (const std::string& range : split(rows[row], ',')) {
      const std::size_t dash = range.find('-');
      const auto first = to_number(range.substr(0, dash));
      const auto last = dash == std::string::npos ? first : to_number(range.substr(dash + 1));
      if (!first || !last || *first > *last || *last >= devices_) {
        cursor.reject(fmt::format("'{}' is not a range of the plan's devices", range));
      }
      for (auto target = *first; target <= *last; ++target) {
        insert({row, static_cast<DeviceIndex>(target)});
      }
    }
  }
}

std::vector<DeviceIndex> connected_groups(std::size_t devices, std::span<const Pair> pairs) {
  std::vector<DeviceIndex> leader(devices);
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&leader](DeviceIndex device) {
    while (leader[device] != device) device = leader[device] = leader[leader[device]];
    return device;
  };
  for (const Pair pair : pairs) {
    const auto [low, high] = std::minmax({find(pair.initiator), find(pair.target)});
    leader[high] = low;
  }
  for (DeviceIndex& each : leader) each = find(each);
  return leader;
}

}  // namespace pairqual
