#include "matrix/outcomes/attempt_table.hpp"

#include <algorithm>
#include <numeric>

#include "base/name_positions.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/seen_attempts.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual::diagnosis {
namespace {

// The index keeps a view of `name`.
std::uint32_t intern(std::string_view name, std::vector<std::string>& all,
                     std::unordered_map<std::string_view, std::uint32_t>& indexes) {
  const auto [place, added] = indexes.try_emplace(name, static_cast<std::uint32_t>(all.size()));
  if (added) all.emplace_back(name);
  return place->second;
}

// The same, with no hashing of a name that it has met before.
std::uint32_t intern(Interned name, std::vector<std::string>& all,
                     std::unordered_map<std::string_view, std::uint32_t>& indexes,
                     NamePositions& met) {
  if (!met.find(name)) met.set(name, intern(name, all, indexes));
  return met.at(name);
}

// Sorting keys that lie side by side is much faster than following each row to its attempt.
struct RowKey {
  Link link;
  CaseIndex workload = 0;
  std::uint32_t row = 0;

  [[nodiscard]] bool shares_cell(const RowKey& other) const {
    return link == other.link && workload == other.workload;
  }
};

// A stable counting sort by a number below `bound`.
void sort_by(std::vector<RowKey>& keys, std::vector<RowKey>& spare, std::size_t bound,
             auto number_of) {
  std::vector<std::uint32_t> next(bound + 1);
  for (const RowKey& key : keys) ++next[number_of(key) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const RowKey& key : keys) spare[next[number_of(key)]++] = key;
  keys.swap(spare);
}

// By link, then by case, then as they were.
std::vector<RowKey> sorted_keys(const std::vector<Row>& rows, std::size_t devices,
                                std::size_t cases) {
  std::vector<RowKey> keys;
  keys.reserve(rows.size());
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    keys.push_back({rows[row].link(), rows[row].workload, row});
  }
  std::vector<RowKey> spare(keys.size());
  sort_by(keys, spare, cases, [](const RowKey& key) { return key.workload; });
  sort_by(keys, spare, 2 * devices, [](const RowKey& key) {
    return 2 * key.link.pair.target + (key.link.undirected ? 1 : 0);
  });
  sort_by(keys, spare, devices, [](const RowKey& key) { return key.link.pair.initiator; });
  return keys;
}

}  // namespace

AttemptTable::AttemptTable(std::span<const StoredRun> runs) : runs_{runs} {
  for (const StoredRun& run : runs) {
    for (const std::string& name : run.record.plan.devices) intern(name, devices_, device_indexes_);
    for (const std::string& name : run.record.plan.cases) intern(name, cases_, case_indexes_);
    for (const LoadRound& round : run.record.plan.load)
      load_cases_.insert(intern(round.case_name, cases_, case_indexes_));
  }
  read_rows();
  sort_devices();
  group_cells();
  read_inventories();
}

void AttemptTable::read_rows() {
  std::size_t total = 0;
  for (const StoredRun& run : runs_) total += run.attempts.size();
  rows_.reserve(total);
  SeenAttempts seen{total};
  NamePositions devices;
  NamePositions cases;
  const Interned check{device_check_case};
  for (std::uint32_t run = 0; run < runs_.size(); ++run) {
    for (const Attempt& attempt : runs_[run].attempts) {
      if (!seen.is_new(attempt.id)) continue;
      Row row{&attempt,
              run,
              {intern(attempt.initiator, devices_, device_indexes_, devices),
               intern(attempt.target, devices_, device_indexes_, devices)}};
      if (attempt.case_name == check) {
        device_checks_.push_back(row);
        continue;
      }
      row.workload = intern(attempt.case_name, cases_, case_indexes_, cases);
      rows_.push_back(row);
    }
  }
}

void AttemptTable::sort_devices() {
  std::ranges::stable_sort(devices_, natural_less);
  std::vector<DeviceIndex> moved_to(devices_.size());
  std::unordered_map<std::string, HostIndex> host_indexes;
  for (DeviceIndex device = 0; device < devices_.size(); ++device) {
    DeviceIndex& index = device_indexes_.at(devices_[device]);
    moved_to[index] = device;
    index = device;
    const auto [host, added] = host_indexes.try_emplace(DeviceName::parse(devices_[device]).host,
                                                        static_cast<HostIndex>(hosts_.size()));
    if (added) hosts_.push_back(host->first);
    host_of_.push_back(host->second);
  }
  for (std::vector<Row>* rows : {&rows_, &device_checks_}) {
    for (Row& row : *rows) row.pair = {moved_to[row.pair.initiator], moved_to[row.pair.target]};
  }
}

void AttemptTable::group_cells() {
  const std::vector<RowKey> keys = sorted_keys(rows_, devices_.size(), cases_.size());
  std::vector<Row> sorted;
  sorted.reserve(rows_.size());
  for (const RowKey& key : keys) sorted.push_back(rows_[key.row]);
  rows_ = std::move(sorted);

  std::size_t cells = 0;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (row == 0 || !keys[row].shares_cell(keys[row - 1])) ++cells;
  }
  cells_.reserve(cells);
  for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
    const RowKey& key = keys[first];
    while (end < keys.size() && keys[end].shares_cell(key)) ++end;
    cells_.push_back({key.link, key.workload, std::span{rows_}.subspan(first, end - first)});
  }
}

void AttemptTable::read_inventories() {
  listings_.resize(devices_.size());
  for (std::uint32_t run = 0; run < runs_.size(); ++run) {
    const std::vector<Inventory>& inventories = runs_[run].record.inventories;
    for (std::uint32_t index = 0; index < inventories.size(); ++index) {
      for (const HostInventory& host : inventories[index].hosts) {
        for (const DeviceInventory& facts : host.devices) {
          const auto device = device_indexes_.find(facts.name);
          if (device == device_indexes_.end()) continue;
          listings_[device->second].push_back({run, index, &facts});
        }
      }
    }
  }
}

std::optional<DeviceIndex> AttemptTable::find_device(std::string_view name) const {
  const auto found = device_indexes_.find(name);
  return found == device_indexes_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<CaseIndex> AttemptTable::find_case(std::string_view name) const {
  const auto found = case_indexes_.find(name);
  return found == case_indexes_.end() ? std::nullopt : std::optional{found->second};
}

std::span<const Cell> AttemptTable::cells_of(Link link) const {
  return with_key(cells_, &Cell::link, link);
}

const DeviceInventory* AttemptTable::inventory(const Row& row, End end) const {
  const auto key_of = [](const Listing& listing) {
    return std::pair{listing.run, listing.inventory};
  };
  const std::pair wanted{row.run, row.attempt->inventory};
  const std::vector<Listing>& listings = listings_[row.pair[end]];
  const auto found = std::ranges::lower_bound(listings, wanted, {}, key_of);
  return found != listings.end() && key_of(*found) == wanted ? found->facts : nullptr;
}

const DeviceInventory* AttemptTable::inventory(DeviceIndex device) const {
  return listings_[device].empty() ? nullptr : listings_[device].back().facts;
}

const DeviceInventory* AttemptTable::placed_inventory(DeviceIndex device) const {
  const std::vector<Listing>& listings = listings_[device];
  const auto last = std::find_if(listings.rbegin(), listings.rend(), [](const Listing& listing) {
    return !listing.facts->rail.empty() || !listing.facts->leaf_switch.empty();
  });
  return last == listings.rend() ? nullptr : last->facts;
}

}  // namespace pairqual::diagnosis
