// When each pair was last tested: whose turn it is, and whether the results are fresh.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/sorted.hpp"
#include "matrix/records/run_record.hpp"

namespace pairqual {

struct PairTimes {
  Interned initiator;
  Interned target;
  std::optional<Timestamp> tried;   // with any outcome
  std::optional<Timestamp> tested;  // a failure, or the last of its cases ran
  bool has_result = true;  // false if that case does not apply, or was skipped for a known cause

  void fields(auto& field) { BY_NAME(field, initiator, target, tried, tested, has_result); }
};

// What a round tests and how it judges that, as one text.
std::string test_of(const RunRecord& round);

class PairAges {
 public:
  // Before a round: forgets what its test or its hosts make worthless, since a result from before a
  // reboot or on other versions says nothing of now. Gives what has changed in the hosts.
  std::vector<FactChange> turn_to(const RunRecord& round);
  // After it.
  void add(const StoredRun& round);

  // A time after `now` is of a clock that was wrong, and counts as none.
  [[nodiscard]] PairTimes of(Interned initiator, Interned target, Timestamp now) const;

  // Those of `candidates` that were tried longest ago, in that order. A device is the initiator of
  // at most `each` of them, and the target of as many. Those of a device `in_use` come last.
  [[nodiscard]] std::vector<Pair> choose(std::span<const Interned> devices,
                                         std::span<const Pair> candidates, std::uint32_t each,
                                         Timestamp now,
                                         const std::set<std::string>& in_use = {}) const;

  void fields(auto& field) {
    auto times = transformed(times_, [](const auto& entry) { return entry.second; });
    BY_NAME(field, times);
    for (const PairTimes& one : times) times_[{one.initiator.str(), one.target.str()}] = one;
    field("test", test_);
    field("inventory", inventory_);
  }

 private:
  using Key = std::pair<std::string_view, std::string_view>;  // an Interned's text never moves

  std::map<Key, PairTimes> times_;
  std::string test_;
  std::optional<Inventory> inventory_;
};

}  // namespace pairqual
