// A row has one of two forms, and its length says which. With as many words as the devices need,
// it holds their bits. With fewer, it holds edges in ascending order: the first target of a run of
// targets, the device after that run, the first of the next run, and so on.
#include "matrix/records/pair_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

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

using Word = PairSet::Word;
using Row = std::vector<Word>;
constexpr std::size_t word_bits = PairSet::word_bits;

Word bit_of(std::size_t device) {
  return Word{1} << device % word_bits;
}

void append_positions(Word bits, std::size_t word, std::vector<DeviceIndex>& positions) {
  for (; bits != 0; bits &= bits - 1)
    positions.push_back(static_cast<DeviceIndex>(word * word_bits + std::countr_zero(bits)));
}

Row edges_as_bits(const Row& edges, std::size_t words) {
  Row bits(words);
  for (std::size_t run = 0; run < edges.size(); run += 2) {
    for (std::size_t target = edges[run]; target < edges[run + 1]; ++target)
      bits[target / word_bits] |= bit_of(target);
  }
  return bits;
}

// Nothing if they would not be shorter.
std::optional<Row> bits_as_edges(std::span<const Word> bits) {
  Row edges;
  Word carried = 0;
  for (std::size_t word = 0; word < bits.size() && edges.size() < bits.size(); ++word) {
    append_positions(bits[word] ^ (bits[word] << 1U | carried), word, edges);
    carried = bits[word] >> (word_bits - 1);
  }
  if (carried != 0) edges.push_back(static_cast<Word>(bits.size() * word_bits));
  if (edges.size() >= bits.size()) return std::nullopt;
  return edges;
}

// Adds the target if it is absent, and removes it if it is there.
void flip(Row& row, std::size_t words, DeviceIndex target) {
  if (row.size() != words && row.size() + 2 >= words) row = edges_as_bits(row, words);
  if (row.size() == words) {
    row[target / word_bits] ^= bit_of(target);
    return;
  }
  for (const Word edge : {target, target + 1}) {
    const auto at = std::ranges::lower_bound(row, edge);
    if (at != row.end() && *at == edge) {
      row.erase(at);
    } else {
      row.insert(at, edge);
    }
  }
}

}  // namespace

PairSet::PairSet(std::size_t devices) : words_{words_for(devices)}, rows_(devices) {}

bool PairSet::contains(Pair pair) const {
  const Row& row = rows_[pair.initiator];
  if (row.size() == words_) return (row[pair.target / word_bits] & bit_of(pair.target)) != 0;
  return (std::ranges::upper_bound(row, pair.target) - row.begin()) % 2 == 1;
}

void PairSet::insert(Pair pair) {
  if (contains(pair)) return;
  flip(rows_[pair.initiator], words_, pair.target);
  ++size_;
}

void PairSet::erase(Pair pair) {
  if (!contains(pair)) return;
  flip(rows_[pair.initiator], words_, pair.target);
  --size_;
}

void PairSet::erase_device(DeviceIndex device) {
  if (size_ == 0) return;
  size_ -= count_targets_of(device);
  rows_[device] = Row{};
  for (DeviceIndex peer = 0; peer < rows_.size(); ++peer) erase({peer, device});
}

void PairSet::set_targets(DeviceIndex initiator, std::span<const Word> bits) {
  size_ -= count_targets_of(initiator);
  std::optional<Row> edges = bits_as_edges(bits);
  rows_[initiator] = edges ? std::move(*edges) : Row{bits.begin(), bits.end()};
  size_ += count_targets_of(initiator);
}

std::size_t PairSet::count_targets_of(DeviceIndex initiator) const {
  const Row& row = rows_[initiator];
  std::size_t count = 0;
  if (row.size() == words_) {
    for (const Word word : row) count += static_cast<std::size_t>(std::popcount(word));
  } else {
    for (std::size_t run = 0; run < row.size(); run += 2) count += row[run + 1] - row[run];
  }
  return count;
}

std::vector<DeviceIndex> PairSet::targets_of(DeviceIndex initiator) const {
  const Row& row = rows_[initiator];
  std::vector<DeviceIndex> targets;
  if (row.size() == words_) {
    for (std::size_t word = 0; word < words_; ++word) append_positions(row[word], word, targets);
    return targets;
  }
  for (std::size_t run = 0; run < row.size(); run += 2) {
    for (DeviceIndex target = row[run]; target < row[run + 1]; ++target) targets.push_back(target);
  }
  return targets;
}

bool PairSet::operator==(const PairSet& other) const {
  if (size_ != other.size_ || rows_.size() != other.rows_.size()) return false;
  for (DeviceIndex row = 0; row < rows_.size(); ++row) {
    if (rows_[row] != other.rows_[row] && targets_of(row) != other.targets_of(row)) return false;
  }
  return true;
}

std::vector<Pair> PairSet::list() const {
  std::vector<Pair> pairs;
  pairs.reserve(size_);
  for (DeviceIndex initiator = 0; initiator < rows_.size(); ++initiator) {
    for (const DeviceIndex target : targets_of(initiator)) pairs.push_back({initiator, target});
  }
  return pairs;
}

void PairSet::json(JsonCursor& cursor) {
  std::vector<std::string> rows;
  for (DeviceIndex row = 0; row < rows_.size(); ++row) rows.push_back(as_ranges(targets_of(row)));
  transfer(cursor, rows);
  if (!cursor.reading()) return;
  if (rows.size() > max_devices) cursor.reject(fmt::format("more than {} devices", max_devices));
  *this = PairSet{rows.size()};
  for (DeviceIndex row = 0; row < rows_.size(); ++row) {
    for (const std::string& range : split(rows[row], ',')) {
      const std::size_t dash = range.find('-');
      const auto first = to_number(range.substr(0, dash));
      const auto last = dash == std::string::npos ? first : to_number(range.substr(dash + 1));
      if (!first || !last || *first > *last || *last >= rows_.size()) {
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
