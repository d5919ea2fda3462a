// When a program counts as hung, if the time limit would come before its --timeout. It could
// otherwise never fail by hanging.
#pragma once

#include <map>
#include <set>
#include <span>

#include "matrix/records/run_record.hpp"

namespace pairqual {

class HangLimits {
 public:
  // Learns from the passes that `run` already holds.
  HangLimits(const StoredRun& run, Seconds time_limit);

  // From another run's passes of those workloads.
  void learn_from(const StoredRun& earlier, std::span<const Workload> workloads);

  // `program` is the name of a case, or of one of its steps.
  void learn(const std::string& program, std::size_t host, Seconds pass);

  struct Limit {
    Seconds after{};
    Seconds longest_pass{};
  };
  // For a launch on that host that began with `time_left`. Absent if it has never passed.
  [[nodiscard]] std::optional<Limit> limit(const std::string& program, std::size_t host,
                                           Seconds time_left) const;

 private:
  struct Passes {
    std::uint64_t count = 0;
    Seconds longest{};
    std::set<std::size_t> warm_hosts;  // where it has passed since pairqual started
  };

  void learn_workload(const StoredRun& earlier, const Workload& workload);

  Seconds shortest_;
  std::map<std::string, Passes> passes_;
};

}  // namespace pairqual
