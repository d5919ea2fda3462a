#include "harness/conductor/pair_order.hpp"

#include <algorithm>

namespace pairqual {

void PairOrder::add(const StoredRun& earlier) {
  if (earlier.record.synthetic != run_.synthetic) return;
  for (const Attempt& attempt : earlier.attempts) {
    const bool answered =
        attempt.outcome == Outcome::pass || attempt.outcome == Outcome::not_applicable;
    // A pair that uses up a whole job must not come first in every job.
    const bool unhealthy =
        attempt.outcome == Outcome::fail || attempt.reason_code == ReasonCode::time_limit;
    if (!unhealthy && !(answered && attempt.case_name == run_.plan.cases.back())) continue;
    const auto initiator = index_of_.find(attempt.initiator);
    const auto target = index_of_.find(attempt.target);
    if (!attempt.time || !initiator || !target) continue;
    Timestamp& last = tested_[{*initiator, *target}];
    last = std::max(last, *attempt.time);
  }
}

std::vector<Pair> PairOrder::least_recently_tested() const {
  const Plan& plan = run_.plan;
  std::vector<Pair> order = plan.pairs.list();
  std::ranges::stable_sort(order, {}, [&](Pair pair) {
    const auto last = tested_.find(pair);
    // Pairs that are equally far apart share few devices, so they can run at once.
    const std::size_t apart =
        (pair.target + plan.devices.size() - pair.initiator) % plan.devices.size();
    return std::pair{last == tested_.end() ? Timestamp{} : last->second, apart};
  });
  return order;
}

}  // namespace pairqual
