// A made-up cluster with no faults yet: its devices, its cabling, and what a run is to test.
#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "matrix/records/pair_set.hpp"

namespace pairqual::campaign {

using CaseSet = std::uint32_t;  // a bit for each of Layout::cases

struct Layout {
  std::uint32_t hosts = 0;
  std::uint32_t per_host = 0;
  std::vector<std::uint32_t> leaf_of;  // by device; empty if there is no topology
  std::string cabling = "no topology";
  std::string pair_mode = "all";  // for --pairs
  std::vector<std::string> cases;
  bool quick_level = false;  // the cases are those of --level quick, and are not named
  std::uint64_t seed = 0;    // for --seed
  PairSet planned;
  PairSet allowed;  // for controls

  [[nodiscard]] std::uint32_t devices() const { return hosts * per_host; }
  [[nodiscard]] std::uint32_t host_of(DeviceIndex device) const { return device / per_host; }
  [[nodiscard]] std::uint32_t rail_of(DeviceIndex device) const { return device % per_host; }
  [[nodiscard]] std::string name(DeviceIndex device) const;
  [[nodiscard]] DeviceIndex index_of(const std::string& device) const;

  [[nodiscard]] CaseSet all_cases() const { return (1U << cases.size()) - 1; }
  // None unless there are small ones too.
  [[nodiscard]] CaseSet large_cases() const;
  // Throws std::logic_error for a case that is not planned.
  [[nodiscard]] std::uint32_t case_index(std::string_view case_name) const;

  // Sets `planned` and `allowed`.
  void plan();
  [[nodiscard]] std::string text() const;
};

Layout draw_layout(Random& random);

// From `low` to `high`, both included.
inline std::uint32_t between(Random& random, std::size_t low, std::size_t high) {
  return static_cast<std::uint32_t>(low + random.below(high - low + 1));
}

template <class Items>
auto one_of(Random& random, const Items& items) {
  return items[random.below(items.size())];
}

}  // namespace pairqual::campaign
