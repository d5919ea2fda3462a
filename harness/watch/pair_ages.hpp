// When each pair was last tested: whose turn it is, and whether the results are fresh.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

struct PairTimes {
  Interned initiator;
  Interned target;
  std::optional<Timestamp> tried;   // with any outcome
  std::optional<Timestamp> tested;  // a failure, or the last of its cases ran
  bool applicable = true;           // that case, the last time

  void fields(auto& field) { BY_NAME(field, initiator, target, tried, tested, applicable); }
};

class PairAges {
 public:
  PairAges() = default;
  explicit PairAges(std::span<const PairTimes> times);

  // Runs must come oldest first. `last_workload` is the digest of the last case that a pair runs.
  void add(const StoredRun& run, Interned last_workload);
  // What was tested before a reboot, or on other versions, says nothing of now.
  void forget(const std::function<bool(const std::string&)>& is_changed_device);

  // A time after `now` is of a clock that was wrong, and counts as none.
  [[nodiscard]] PairTimes of(Interned initiator, Interned target, Timestamp now) const;
  [[nodiscard]] std::vector<PairTimes> list() const;

  // Those of `candidates` that were tried longest ago, in that order. A device is the initiator of
  // at most `each` of them, and the target of as many.
  [[nodiscard]] std::vector<Pair> choose(std::span<const Interned> devices,
                                         std::span<const Pair> candidates, std::uint32_t each,
                                         Timestamp now) const;

 private:
  using Key = std::pair<std::string_view, std::string_view>;  // an Interned's text never moves

  std::map<Key, PairTimes> times_;
};

}  // namespace pairqual
