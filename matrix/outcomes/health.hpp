// Counts and statuses for each pair, and what a plan has left undone.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/summary.hpp"

namespace pairqual::diagnosis {

// Why a case is degraded on a link, with the figures.
using DegradedReasons = std::map<const Cell*, std::vector<std::string>>;

// Sets the pairs, the coverage and the incomplete reasons, which are empty only if the runs may
// pass.
void count_health(const AttemptTable& table, const DegradedReasons& degraded, Summary& summary);

// What the plans asked for, set against what the journals hold.
class PlanAudit {
 public:
  explicit PlanAudit(const AttemptTable& table);

  // The planned pairs with a slot that has no result: none, a skip or an error. Ascending.
  [[nodiscard]] const std::vector<Pair>& unfinished() const { return unfinished_; }
  [[nodiscard]] std::uint64_t open_slots() const { return open_slots_; }

  // Whether a skipped attempt has left something undone. A resumed run may have run it since.
  [[nodiscard]] bool is_still_needed(const Row& skip) const;

 private:
  // A place in a plan.
  struct Slot {
    Pair pair;
    CaseIndex workload = 0;
    std::uint32_t repetition = 0;

    auto operator<=>(const Slot&) const = default;
  };

  [[nodiscard]] std::vector<Slot> filled_slots(const StoredRun& run) const;
  void find_gaps(const Plan& plan, const std::vector<Slot>& filled);
  void find_load_gaps(const Plan& plan, const std::vector<Slot>& filled);
  // Among the slots of that pair and case, in the repetitions before `end`'s.
  void note_gaps(Slot end, std::span<const Slot> filled);

  const AttemptTable& table_;
  std::vector<std::vector<Slot>> filled_;  // by run; kept only for those that skipped something
  std::vector<Pair> unfinished_;
  std::uint64_t open_slots_ = 0;
};

}  // namespace pairqual::diagnosis
