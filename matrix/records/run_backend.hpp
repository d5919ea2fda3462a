// What a stored run says about its backend, for advice that must fit it.
#pragma once

#include "matrix/records/run_record.hpp"

namespace pairqual {

// In a run's `settings`: its backend has no such setting.
inline constexpr const char* no_such_setting = "none";

// Whether GIDs, PSNs and the other settings of an RC queue pair mean anything for its devices.
inline bool uses_queue_pairs(const RunRecord& run) {
  const auto timeout = run.settings.find("qp-timeout");
  return timeout == run.settings.end() || timeout->second != no_such_setting;
}

}  // namespace pairqual
