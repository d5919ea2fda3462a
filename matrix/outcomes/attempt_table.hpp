// The attempts of some runs, each once, with names turned into numbers and sorted by pair and case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/name_positions.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual::diagnosis {

using CaseIndex = std::uint32_t;
using HostIndex = std::uint32_t;

constexpr Pair reversed(Pair pair) {
  return {pair.target, pair.initiator};
}
// The form in which an undirected pair is kept.
constexpr Pair unordered(Pair pair) {
  return pair.initiator <= pair.target ? pair : reversed(pair);
}
constexpr bool is_loopback(Pair pair) {
  return pair.initiator == pair.target;
}
constexpr bool touches(Pair pair, DeviceIndex device) {
  return pair.initiator == device || pair.target == device;
}

// One direction of a pair, or the pair with no direction.
struct Link {
  Pair pair;
  bool undirected = false;

  auto operator<=>(const Link&) const = default;
};

struct Row {
  const Attempt* attempt = nullptr;
  std::uint32_t run = 0;
  Pair pair;  // as the attempt gives it, also if it is undirected
  CaseIndex workload = 0;

  [[nodiscard]] Link link() const {
    return attempt->directed ? Link{pair} : Link{unordered(pair), true};
  }
};

// The attempts of one case on one link, in the order of their runs and journals.
struct Cell {
  Link link;
  CaseIndex workload = 0;
  std::span<const Row> rows;
};

class FoldedLinks;
struct UnfoldedLink;

// Refers to the runs, which must outlive it. A link with nothing but folded passes is in neither
// cells() nor rows(). Every other way to ask for cells or rows gives those of such links too.
class AttemptTable {
 public:
  explicit AttemptTable(std::span<const StoredRun> runs);
  AttemptTable(const AttemptTable&) = delete;
  AttemptTable& operator=(const AttemptTable&) = delete;
  ~AttemptTable();

  [[nodiscard]] std::span<const StoredRun> runs() const { return runs_; }
  // Planned or met, in natural order.
  [[nodiscard]] const std::vector<std::string>& devices() const { return devices_; }
  [[nodiscard]] const std::string& device(DeviceIndex index) const { return devices_[index]; }
  // As planned, which is cheapest first, then as met.
  [[nodiscard]] const std::vector<std::string>& cases() const { return cases_; }
  // Empty for a case that is no variant.
  [[nodiscard]] Variant variant_of(CaseIndex workload) const { return variants_[workload]; }
  // Its name without the variant.
  [[nodiscard]] Interned plain_case(CaseIndex workload) const {
    return variant_of(workload).removed_from(cases_[workload]);
  }
  [[nodiscard]] const std::vector<std::string>& hosts() const { return hosts_; }
  [[nodiscard]] HostIndex host_of(DeviceIndex device) const { return host_of_[device]; }
  [[nodiscard]] bool within_host(Pair pair) const {
    return host_of(pair.initiator) == host_of(pair.target);
  }
  [[nodiscard]] std::optional<DeviceIndex> find_device(Interned name) const {
    return device_indexes_.find(name);
  }
  [[nodiscard]] std::optional<HostIndex> find_host(Interned name) const {
    return host_indexes_.find(name);
  }
  [[nodiscard]] std::optional<CaseIndex> find_case(Interned name) const {
    return case_indexes_.find(name);
  }
  [[nodiscard]] std::optional<Pair> find_pair(Interned initiator, Interned target) const;
  // The indexes of what the plan of one of the runs names, in the plan's order.
  [[nodiscard]] std::vector<DeviceIndex> devices_of(const Plan& plan) const;
  // Whether some run planned it in load rounds.
  [[nodiscard]] bool is_load_case(CaseIndex workload) const {
    return load_cases_.contains(workload);
  }

  // By link, then by case. Device checks are in no cell.
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  // These two keep a folded link unfolded, so they are not for a walk over many links.
  [[nodiscard]] std::span<const Cell> cells_of(Link link) const;
  [[nodiscard]] const Cell* find_cell(Link link, CaseIndex workload) const;
  // The cells of a folded link may lie in `room`, and then last only until its next use.
  [[nodiscard]] std::span<const Cell> cells_of(Link link, UnfoldedLink& room) const;
  [[nodiscard]] bool has_cells(Link link) const;
  // In order. The cells and rows of a folded link last only for their call, unless they were kept.
  void for_each_link(const std::function<void(std::span<const Cell>)>& visit) const;
  void for_each_row(const auto& visit) const {
    for_each_link([&](std::span<const Cell> cells) {
      for (const Cell& cell : cells) {
        for (const Row& row : cell.rows) visit(row);
      }
    });
  }
  [[nodiscard]] const FoldedLinks& folded() const { return *folded_; }
  // Those of all cells, in their order.
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<Row>& device_checks() const { return device_checks_; }

  // What the device was when the attempt ran, or null.
  [[nodiscard]] const DeviceInventory* inventory(const Row& row, End end) const;
  // What it was when it was last listed, or null.
  [[nodiscard]] const DeviceInventory* inventory(DeviceIndex device) const;
  // By device: its rail and switch, from when it was last listed with either.
  [[nodiscard]] const std::vector<Placement>& placements() const { return placements_; }

 private:
  struct Listing {
    std::pair<std::uint32_t, std::uint32_t> run_and_inventory;
    const DeviceInventory* facts = nullptr;
  };

  [[nodiscard]] std::vector<std::size_t> unfold(const PairSet& whole);
  void read_rows(std::span<const std::size_t> positions);
  void sort_devices();
  void group_cells();
  void read_variants();
  void read_inventories();

  std::span<const StoredRun> runs_;
  std::vector<std::string> devices_;
  std::vector<std::string> cases_;
  std::vector<Variant> variants_;  // by case
  std::set<CaseIndex> load_cases_;
  std::vector<std::string> hosts_;
  std::vector<HostIndex> host_of_;
  NamePositions device_indexes_;
  NamePositions host_indexes_;
  NamePositions case_indexes_;
  std::vector<Placement> placements_;
  std::vector<Attempt> unfolded_;  // the folded passes of the links that have other attempts
  std::unique_ptr<const FoldedLinks> folded_;
  std::vector<Row> rows_;
  std::vector<Row> device_checks_;
  std::vector<Cell> cells_;
  std::vector<std::vector<Listing>> listings_;  // by device
};

// Among the cells of one link, or null.
const Cell* find_cell(std::span<const Cell> cells, CaseIndex workload);

// A journal is in the order of time, so a walk by pair meets its attempts all over memory.

// How many steps ahead a loop should ask for an attempt.
inline constexpr std::size_t prefetch_distance = 12;

// Starts to bring the row's attempt into the cache.
inline void prefetch(const Row& row) {
  __builtin_prefetch(&row.attempt->time);
  __builtin_prefetch(&row.attempt->outcome);
  __builtin_prefetch(&row.attempt->gbps);
  __builtin_prefetch(&row.attempt->extras);
}
inline void prefetch(const Cell& cell) {
  prefetch(cell.rows.front());
}

// For a loop over many rows or cells that looks at their attempts.
template <class T>
class Prefetched {
 public:
  explicit Prefetched(const std::vector<T>& all) : rest_{all} {}

  [[nodiscard]] Prefetched begin() const { return *this; }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return rest_.empty(); }
  const T& operator*() const { return rest_.front(); }
  void operator++() {
    rest_ = rest_.subspan(1);
    if (rest_.size() > prefetch_distance) prefetch(rest_[prefetch_distance]);
  }

 private:
  std::span<const T> rest_;
};

}  // namespace pairqual::diagnosis
