// Which attempts may be on one port at the same time, and which have been.
#pragma once

#include "harness/setup/fleet.hpp"
#include "harness/setup/plan_options.hpp"
#include "matrix/records/evidence.hpp"

namespace pairqual {

// By case. Only small cases that measure nothing can, so none is slowed down or miscounted. None
// can if the user's own commands or flags need a device to be in one attempt at a time.
std::vector<bool> cases_that_can_share(const Fleet& fleet, const PlanOptions& plan,
                                       const SupervisionSettings& supervision);

class PortUsers {
 public:
  struct Visit {
    Pair pair;
    PerEnd<bool> met_others;
    PerEnd<std::uint64_t> arrivals;  // at that port, up to this one
  };

  explicit PortUsers(std::size_t devices) : ports_(devices) {}

  Visit enter(Pair pair);
  void leave(const Visit& visit);
  // Whether another attempt has been on that end's port since the visit began.
  [[nodiscard]] PerEnd<bool> was_shared(const Visit& visit) const;

 private:
  struct Port {
    std::uint64_t arrivals = 0;
    std::uint32_t present = 0;
  };

  std::vector<Port> ports_;
};

// Says at which ends the counters are not this attempt's alone.
void note_shared_ports(PerEnd<bool> shared, Evidence& evidence);

}  // namespace pairqual
