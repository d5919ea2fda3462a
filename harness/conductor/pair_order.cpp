#include <algorithm>

#include "base/name_positions.hpp"
#include "harness/conductor/conductor.hpp"

namespace pairqual {

std::vector<Pair> least_recently_tested(const RunRecord& run, std::span<const StoredRun> history) {
  const Plan& plan = run.plan;
  const NamePositions index_of{plan.devices};
  std::map<Pair, Timestamp> tested;
  for (const StoredRun& earlier : history) {
    if (earlier.record.synthetic != run.synthetic) continue;
    for (const Attempt& attempt : earlier.attempts) {
      const bool answered =
          attempt.outcome == Outcome::pass || attempt.outcome == Outcome::not_applicable;
      // A pair that uses up a whole job must not come first in every job.
      const bool unhealthy =
          attempt.outcome == Outcome::fail || attempt.reason_code == ReasonCode::time_limit;
      if (!unhealthy && !(answered && attempt.case_name == plan.cases.back())) continue;
      const auto initiator = index_of.find(attempt.initiator);
      const auto target = index_of.find(attempt.target);
      if (!attempt.time || !initiator || !target) continue;
      Timestamp& last = tested[{*initiator, *target}];
      last = std::max(last, *attempt.time);
    }
  }
  std::vector<Pair> order = plan.pairs.list();
  std::ranges::stable_sort(order, {}, [&](Pair pair) {
    const auto last = tested.find(pair);
    // Pairs that are equally far apart share few devices, so they can run at once.
    const std::size_t apart =
        (pair.target + plan.devices.size() - pair.initiator) % plan.devices.size();
    return std::pair{last == tested.end() ? Timestamp{} : last->second, apart};
  });
  return order;
}

}  // namespace pairqual
