// Faults to put into a ModelFabric, and what is found.
#pragma once

#include <string>
#include <vector>

#include "tests/matrix/model_fabric.hpp"

namespace pairqual {

inline const std::vector<std::string> six_cases{"put.1k",  "get.1k",   "put.64k",
                                                "get.64k", "put.many", "both.send"};

inline bool on(Pair pair, DeviceIndex device) {
  return pair.initiator == device || pair.target == device;
}

inline void break_role(ModelFabric& fabric, End role, DeviceIndex device) {
  fabric.fail_when([=](Pair pair, const Attempt& attempt) {
    return attempt.directed ? pair[role] == device : on(pair, device);
  });
}

inline void break_device(ModelFabric& fabric, DeviceIndex device) {
  for (const End role : both_ends) break_role(fabric, role, device);
}

inline void isolate_rails(ModelFabric& fabric, DeviceIndex rails) {
  fabric.fail_when(
      [=](Pair pair, const Attempt&) { return pair.initiator % rails != pair.target % rails; });
}

inline std::vector<std::string> found(ModelFabric& fabric) {
  return briefs(fabric.run_all().findings);
}

}  // namespace pairqual
