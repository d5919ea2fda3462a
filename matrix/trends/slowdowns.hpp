// Finds the lasting drops in a table, each with the pairs and the change that explain it best.
#pragma once

#include <vector>

#include "matrix/trends/pair_groups.hpp"
#include "matrix/trends/step_fit.hpp"

namespace pairqual::trends {

// A drop, and one account of it.
struct SlowGroup {
  PairGroup group;
  std::vector<DeviceIndex> devices;  // those to blame, ascending; none for pairs, or for all
  Step step;
  double gain = 0;
  std::optional<RunNumber> gradual_since;  // if a slope fits better than a step
  std::vector<ChangeId> changes;           // those that it follows. They came together
  bool others_took_them_well = false;      // so they alone are not the cause
  std::vector<Shift> shifts;               // never empty
};

inline constexpr std::size_t most_slowdowns = 32;

// A path, a pair, a device or a host.
bool is_one_place(SlowScope scope);
bool began_together(const SlowGroup& one, const SlowGroup& other);
bool share_a_change(const SlowGroup& one, const SlowGroup& other);

// `searches`: how many tables are searched for the same report.
std::vector<SlowGroup> find_slowdowns(const SpeedTable& table, double searches = 1);
// Its first pass, in which a drop hides the others on its pairs unless they are far deeper.
std::vector<SlowGroup> find_latest_drops(const SpeedTable& table, double searches);

}  // namespace pairqual::trends
