#include "matrix/outcomes/attempt_table.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "matrix/outcomes/folded_links.hpp"
#include "matrix/outcomes/seen_attempts.hpp"
#include "matrix/topology/device_name.hpp"

namespace pairqual::diagnosis {
namespace {

// Adds a name that is new to the list.
std::uint32_t intern(Interned name, std::vector<std::string>& all, NamePositions& indexes) {
  if (!indexes.find(name)) {
    indexes.set(name, static_cast<std::uint32_t>(all.size()));
    all.push_back(name);
  }
  return indexes.at(name);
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

// Those with a directed attempt that is not folded, as the plan numbers them.
PairSet pairs_held_whole(const StoredRun& run) {
  const NamePositions devices{run.record.plan.devices};
  PairSet pairs{run.record.plan.devices.size()};
  for (const Attempt& attempt : run.attempts) {
    const auto initiator = devices.find(attempt.initiator);
    const auto target = devices.find(attempt.target);
    if (attempt.directed && initiator && target) pairs.insert({*initiator, *target});
  }
  return pairs;
}

}  // namespace

AttemptTable::AttemptTable(std::span<const StoredRun> runs) : runs_{runs} {
  for (const StoredRun& run : runs) {
    for (const std::string& name : run.record.plan.devices) intern(name, devices_, device_indexes_);
    for (const std::string& name : run.record.plan.cases) intern(name, cases_, case_indexes_);
    for (const LoadRound& round : run.record.plan.load)
      load_cases_.insert(intern(round.case_name, cases_, case_indexes_));
  }
  const bool folds =
      std::ranges::any_of(runs, [](const StoredRun& run) { return !run.folded.empty(); });
  if (folds && runs.size() > 1) throw std::logic_error("a folded run was joined with another");
  PairSet whole = folds ? pairs_held_whole(runs.front()) : PairSet{};
  read_rows(folds ? unfold(whole) : std::vector<std::size_t>{});
  sort_devices();
  folded_ = folds ? std::make_unique<FoldedLinks>(*this, runs.front(), std::move(whole))
                  : std::make_unique<FoldedLinks>();
  group_cells();
  read_variants();
  read_inventories();
}

AttemptTable::~AttemptTable() = default;

// Gives the position of each in the run's attempts.
std::vector<std::size_t> AttemptTable::unfold(const PairSet& whole) {
  const FoldedPasses& folded = runs_.front().folded;
  std::vector<std::uint32_t> passes;
  for (std::uint32_t pass = 0; pass < folded.size(); ++pass) {
    if (whole.contains(folded.pair_of(pass))) passes.push_back(pass);
  }
  unfolded_ = transformed(passes, [&](std::uint32_t pass) { return folded.attempt(pass); });
  return transformed(passes, [&](std::uint32_t pass) { return folded.position_of(pass); });
}

void AttemptTable::read_rows(std::span<const std::size_t> positions) {
  std::size_t total = unfolded_.size();
  for (const StoredRun& run : runs_) total += run.attempts.size();
  rows_.reserve(total);
  SeenAttempts seen{total};
  const Interned check{device_check_case};
  const auto add = [&](const Attempt& attempt, std::uint32_t run) {
    if (!seen.is_new(attempt)) return;
    Row row{&attempt,
            run,
            {intern(attempt.initiator, devices_, device_indexes_),
             intern(attempt.target, devices_, device_indexes_)}};
    if (attempt.case_name == check) return device_checks_.push_back(row);
    row.workload = intern(attempt.case_name, cases_, case_indexes_);
    rows_.push_back(row);
  };
  std::size_t next = 0;
  for (std::uint32_t run = 0; run < runs_.size(); ++run) {
    const std::vector<Attempt>& attempts = runs_[run].attempts;
    for (std::size_t at = 0; at <= attempts.size(); ++at) {
      for (; next < positions.size() && positions[next] == at; ++next) add(unfolded_[next], run);
      if (at < attempts.size()) add(attempts[at], run);
    }
  }
}

void AttemptTable::sort_devices() {
  std::ranges::stable_sort(devices_, natural_less);
  std::vector<DeviceIndex> moved_to(devices_.size());
  for (DeviceIndex device = 0; device < devices_.size(); ++device) {
    moved_to[device_indexes_.at(devices_[device])] = device;
    host_of_.push_back(intern(DeviceName::parse(devices_[device]).host, hosts_, host_indexes_));
    placements_.push_back({devices_[device]});
  }
  device_indexes_ = NamePositions{devices_};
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

void AttemptTable::read_variants() {
  variants_.resize(cases_.size());
  std::vector<bool> known(cases_.size());
  for (const Cell& cell : cells_) {
    if (!known[cell.workload]) variants_[cell.workload] = cell.rows.front().attempt->variant;
    known[cell.workload] = true;
  }
  for (const StoredRun& run : runs_) {
    for (const Workload& planned : run.record.workloads) {
      if (const auto index = find_case(planned.case_name); index && !known[*index])
        variants_[*index] = planned.variant;
    }
  }
}

void AttemptTable::read_inventories() {
  listings_.resize(devices_.size());
  for (std::uint32_t run = 0; run < runs_.size(); ++run) {
    const std::vector<Inventory>& inventories = runs_[run].record.inventories;
    for (std::uint32_t index = 0; index < inventories.size(); ++index) {
      for (const HostInventory& host : inventories[index].hosts) {
        for (const DeviceInventory& facts : host.devices) {
          const auto device = find_device(facts.name);
          if (!device) continue;
          listings_[*device].push_back({{run, index}, &facts});
          if (facts.rail.empty() && facts.leaf_switch.empty()) continue;
          placements_[*device] = {facts.name, facts.rail, facts.leaf_switch};
        }
      }
    }
  }
}

std::optional<Pair> AttemptTable::find_pair(Interned initiator, Interned target) const {
  const auto from = find_device(initiator);
  const auto to = find_device(target);
  return from && to ? std::optional{Pair{*from, *to}} : std::nullopt;
}

std::vector<DeviceIndex> AttemptTable::devices_of(const Plan& plan) const {
  std::vector<DeviceIndex> devices;
  for (const std::string& name : plan.devices) devices.push_back(device_indexes_.at(name));
  return devices;
}

std::span<const Cell> AttemptTable::cells_of(Link link) const {
  if (const auto place = folded_->find(link)) return folded_->kept(*place).cells;
  return with_key(cells_, &Cell::link, link);
}

std::span<const Cell> AttemptTable::cells_of(Link link, UnfoldedLink& room) const {
  const auto place = folded_->find(link);
  if (!place) return with_key(cells_, &Cell::link, link);
  folded_->unfold(*place, room);
  return room.cells;
}

bool AttemptTable::has_cells(Link link) const {
  return folded_->find(link) || std::ranges::binary_search(cells_, link, {}, &Cell::link);
}

const Cell* find_cell(std::span<const Cell> cells, CaseIndex workload) {
  const auto found = std::ranges::lower_bound(cells, workload, {}, &Cell::workload);
  return found != cells.end() && found->workload == workload ? &*found : nullptr;
}

const Cell* AttemptTable::find_cell(Link link, CaseIndex workload) const {
  return diagnosis::find_cell(cells_of(link), workload);
}

void AttemptTable::for_each_link(const std::function<void(std::span<const Cell>)>& visit) const {
  const std::vector<Pair>& folded = folded_->pairs();
  UnfoldedLink room;
  std::size_t place = 0;
  for (std::size_t cell = 0; cell < cells_.size() || place < folded.size();) {
    if (place < folded.size() &&
        (cell == cells_.size() || Link{folded[place]} < cells_[cell].link)) {
      const UnfoldedLink* const kept = folded_->find_kept(place);
      if (kept == nullptr) folded_->unfold(place, room);
      visit((kept == nullptr ? room : *kept).cells);
      ++place;
      continue;
    }
    const std::size_t first = cell;
    for (; cell < cells_.size() && cells_[cell].link == cells_[first].link; ++cell) {
      if (cell + prefetch_distance < cells_.size()) prefetch(cells_[cell + prefetch_distance]);
    }
    visit(std::span{cells_}.subspan(first, cell - first));
  }
}

const DeviceInventory* AttemptTable::inventory(const Row& row, End end) const {
  const std::pair wanted{row.run, row.attempt->inventory};
  const std::vector<Listing>& listings = listings_[row.pair[end]];
  const auto found = std::ranges::lower_bound(listings, wanted, {}, &Listing::run_and_inventory);
  return found != listings.end() && found->run_and_inventory == wanted ? found->facts : nullptr;
}

const DeviceInventory* AttemptTable::inventory(DeviceIndex device) const {
  return listings_[device].empty() ? nullptr : listings_[device].back().facts;
}

}  // namespace pairqual::diagnosis
