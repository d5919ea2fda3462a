// What the page needs for its devices and for a printed sign-off (SignOff in page/sign_off.d.ts).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"
#include "reports/explain/story.hpp"

namespace pairqual {

// The queues at one finding's first fault.
struct FindingQueues {
  std::string finding;  // its headline
  std::string attempt;  // "put.1k on A -> B, attempt ID"
  PerEnd<std::string> devices;
  std::string observed;
  std::optional<QueueComparison> queues;
  std::string missing;  // why there are none

  void fields(auto& field) {
    BY_NAME(field, finding, attempt, observed, queues, missing);
    devices.fields(field);
  }
};

struct PageSignOff {
  std::string coverage;
  bool covers_the_plan = false;
  bool has_plan = false;
  std::vector<Observation> limits;
  std::vector<DeviceHealth> devices;
  std::vector<std::uint64_t> telling;  // the places in `devices` of those for a short table
  std::vector<FindingQueues> queues;
  std::uint64_t queues_left_out = 0;

  void fields(auto& field) {
    BY_NAME(field, coverage, covers_the_plan, has_plan, limits, devices, telling, queues,
            queues_left_out);
  }
};

PageSignOff page_sign_off(const Summary& summary, std::span<const StoredRun> runs);

}  // namespace pairqual
