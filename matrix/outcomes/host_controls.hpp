// Host memory as the control of a failure in a GPU's memory.
//
// One pass in host memory proves little: the fault may have ended, or may strike at random. So the
// two kinds of memory take turns on the pair, and only what happens from the first turn on counts.
#pragma once

#include <optional>
#include <vector>

#include "matrix/outcomes/outcomes.hpp"

namespace pairqual::diagnosis {

struct MemoryControl {
  Pair pair;
  CaseIndex workload = 0;
  bool in_host_memory = false;  // the plan has that case only in a GPU's memory
};

// Each run is judged by its own attempts.
struct HostControls {
  explicit HostControls(const AttemptTable& table);

  RowSet only_in_gpu;                 // the failures that host memory does not share
  RowSet host_passes;                 // those that speak for them
  std::vector<const Row*> undecided;  // failures that may be the GPU's, or not
  std::vector<MemoryControl> wanted;  // to be run in this order
};

// What a diagnosis of `only_in_gpu` must leave out: all else but the passes in a GPU's memory.
RowSet rows_beside_gpu_faults(const AttemptTable& table, const HostControls& controls);

// "node1/0000:17:00.0". The attempt must have been in a GPU's memory.
std::string gpu_at(const AttemptTable& table, const Row& row, End end);

}  // namespace pairqual::diagnosis
