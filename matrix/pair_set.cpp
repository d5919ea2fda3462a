#include "matrix/pair_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr std::size_t most_devices = 65536;

std::string targets_of(const PairSet& pairs, DeviceIndex initiator) {
  std::vector<std::string> ranges;
  for (DeviceIndex first = 0; first < pairs.device_count(); ++first) {
    if (!pairs.contains({initiator, first})) continue;
    DeviceIndex last = first;
    while (last + 1 < pairs.device_count() && pairs.contains({initiator, last + 1})) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    first = last;
  }
  return join(ranges, ",");
}

}  // namespace

std::size_t PairSet::size() const {
  return static_cast<std::size_t>(std::count(bits_.begin(), bits_.end(), true));
}

std::vector<Pair> PairSet::list() const {
  std::vector<Pair> pairs;
  for (DeviceIndex initiator = 0; initiator < devices_; ++initiator) {
    for (DeviceIndex target = 0; target < devices_; ++target) {
      if (contains({initiator, target})) pairs.push_back({initiator, target});
    }
  }
  return pairs;
}

void PairSet::json(JsonCursor& cursor) {
  std::vector<std::string> rows;
  for (DeviceIndex row = 0; row < devices_; ++row) rows.push_back(targets_of(*this, row));
  transfer(cursor, rows);
  if (!cursor.reading()) return;
  if (rows.size() > most_devices) cursor.reject(fmt::format("more than {} devices", most_devices));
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

}  // namespace pairqual
