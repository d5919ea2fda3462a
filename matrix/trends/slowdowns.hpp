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

// `searches`: how many tables are searched for the same report.
std::vector<SlowGroup> find_slowdowns(const SpeedTable& table, double searches = 1);

}  // namespace pairqual::trends
