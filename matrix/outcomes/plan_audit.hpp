// What the plans asked for, set against what the journals hold.
#pragma once

#include <cstdint>
#include <vector>

#include "base/name_positions.hpp"
#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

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

  NamePositions devices_;
  NamePositions cases_;
  std::vector<std::vector<Slot>> filled_;  // by run; kept only for those that skipped something
  std::vector<Pair> unfinished_;
  std::uint64_t open_slots_ = 0;
};

}  // namespace pairqual::diagnosis
