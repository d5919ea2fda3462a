// --history: a short job takes the pairs that were tested longest ago.
#pragma once

#include <map>
#include <vector>

#include "base/name_positions.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

class PairOrder {
 public:
  // `run` must outlive it.
  explicit PairOrder(const RunRecord& run) : run_{run}, index_of_{run.plan.devices} {}

  // In any order. A pair counts as tested when the plan's last case passed or any case failed on
  // it, in a run that is synthetic if and only if this one is.
  void add(const StoredRun& earlier);
  // The planned pairs, those never tested first.
  [[nodiscard]] std::vector<Pair> least_recently_tested() const;

 private:
  const RunRecord& run_;
  NamePositions index_of_;
  std::map<Pair, Timestamp> tested_;
};

}  // namespace pairqual
