// Counts and statuses for each pair, and what a plan has left undone.
#pragma once

#include <cstdint>
#include <map>
#include <set>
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

// Repetitions of a case that a run has left with no result on one pair.
struct PlanGap {
  CaseIndex workload = 0;
  std::uint32_t run = 0;
  std::uint32_t open = 1;
  std::uint32_t planned = 1;

  auto operator<=>(const PlanGap&) const = default;
};

// For PairHealth::missing. `cells` are those of its link.
std::string missing_results(const AttemptTable& table, std::span<const Cell> cells,
                            std::vector<PlanGap> gaps);

// What the plans asked for, set against what the journals hold.
class PlanAudit {
 public:
  explicit PlanAudit(const AttemptTable& table);

  // The planned pairs with a slot that has no result: none, a skip or an error. Ascending.
  [[nodiscard]] const std::vector<Pair>& unfinished() const { return unfinished_; }
  [[nodiscard]] std::vector<PlanGap> gaps_of(Pair pair) const;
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

  struct OpenPair {
    Pair pair;
    const std::vector<PlanGap>* gaps = nullptr;
  };

  [[nodiscard]] std::vector<Slot> filled_slots(const StoredRun& run) const;
  void find_gaps(const Plan& plan, const std::vector<Slot>& filled);
  void find_load_gaps(const Plan& plan, const std::vector<Slot>& filled);
  // Of the run that is being audited.
  void note_gaps(Pair pair, std::span<const CaseIndex> cases, std::uint32_t repeat,
                 std::span<const Slot> filled);

  const AttemptTable& table_;
  std::vector<std::vector<Slot>> filled_;  // by run; kept only for those that skipped something
  std::vector<Pair> unfinished_;
  std::set<std::vector<PlanGap>> gap_lists_;  // most pairs that lack something lack the same
  std::vector<OpenPair> open_pairs_;          // by pair
  std::uint64_t open_slots_ = 0;
};

}  // namespace pairqual::diagnosis
