// What the steps of compare_runs() share.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "matrix/diff/diff.hpp"
#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diffing {

using diagnosis::AttemptTable;
using diagnosis::Cell;
using diagnosis::Link;
using diagnosis::Row;

// A figure of zero has no logarithm, and counts as this fraction of the earlier one.
inline constexpr double least_ratio = 1e-6;

// The range of sorted values, without the highest and the lowest tenth.
double spread_of(std::span<const double> sorted);

// Positions in a list of links, rising.
using PairIndexes = std::vector<std::uint32_t>;
PairIndexes first_indexes(std::size_t count);

// The pairs of one device, in both roles or in one.
struct DevicePairs {
  DeviceIndex device = 0;
  DiffScope scope = DiffScope::device;
  PairIndexes pairs;
};
// Only where it has several peers: with one, nothing tells the device from the pair.
std::vector<DevicePairs> pairs_by_device(std::span<const Link> links);

// Collects the diff's groups. Devices are numbered as in `names`.
class Groups {
 public:
  explicit Groups(std::vector<std::string> names);

  [[nodiscard]] const std::string& name(DeviceIndex device) const { return names_[device]; }
  [[nodiscard]] std::string subject(DiffScope scope, std::span<const DeviceIndex> devices,
                                    bool directed = true) const;
  // The group with this kind and subject, made if it is new. Null for a pair past the bound. The
  // pointer is good until the next call.
  DiffGroup* find(DiffKind kind, DiffScope scope, std::span<const DeviceIndex> devices,
                  bool directed = true);
  // `links` has one for each change. `tested` holds all pairs that could have changed, sorted.
  void add_outcomes(DiffKind kind, std::span<const CaseChange> changes, std::span<const Link> links,
                    const std::vector<Link>& tested);
  // Needs the diff's versions.
  void finish(RunDiff& diff) &&;

 private:
  [[nodiscard]] std::string device_words(std::span<const DeviceIndex> devices) const;

  std::vector<std::string> names_;
  std::map<std::string, std::size_t> host_sizes_;
  std::vector<DiffGroup> groups_;
  std::map<std::tuple<DiffKind, DiffScope, bool, std::vector<DeviceIndex>>, std::size_t> places_;
  std::map<DiffKind, std::size_t> pair_groups_;
};

// The cells of one side, split so that each holds one workload.
class WorkloadParts {
 public:
  explicit WorkloadParts(const AttemptTable& table);

  // None for null. They are good until the next call.
  std::span<const Cell> of(const Cell* cell);
  // What tells a part from the case's others, such as "mtu=1024". Empty if there are none.
  [[nodiscard]] const std::string& label(const Cell& part) const;

 private:
  using Key = std::pair<Interned, std::uint64_t>;  // the digest, and the size if it lacks that
  [[nodiscard]] Key key_of(const Row& row) const;

  const AttemptTable& table_;
  std::vector<std::map<Key, std::string>> labels_;  // by case
  std::vector<std::vector<Row>> rows_;
  std::vector<Cell> parts_;
};

// Fills the diff's lists, groups, versions and settings. Needs its runs and its tolerance.
void compare_results(std::span<const StoredRun> before, std::span<const StoredRun> after,
                     RunDiff& diff);

// Two sides on one host each, under different names: a container's, or another node's.
struct HostAlias {
  std::string before;
  std::string after;

  // A device of the earlier side, as the later one would name it.
  [[nodiscard]] std::string translate(const std::string& device) const {
    return before != after && device.starts_with(before + "/")
               ? after + device.substr(before.size())
               : device;
  }
};

void compare_setups(std::span<const StoredRun> before, std::span<const StoredRun> after,
                    const HostAlias& alias, RunDiff& diff);

// The versions that changed between the runs of one side.
struct MixedVersions {
  std::string text;              // empty if none did
  std::size_t first_latest = 0;  // the first run that has the latest ones
};
MixedVersions mixed_versions(std::span<const StoredRun> runs);

}  // namespace pairqual::diffing
