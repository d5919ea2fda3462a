// What diagnosis reasons over: good and bad results in the order of time. What is bad is up to
// whoever makes them: a failure, a pair that is slow alone, or one that is slow under load.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <span>
#include <unordered_set>
#include <vector>

#include "matrix/outcomes/attempt_table.hpp"

namespace pairqual::diagnosis {

// Counts the distinct moments at which results began. Results with no time share one.
using Tick = std::uint32_t;

// A case, as it ran: directed, undirected or in loopback. A cause may act on some of these only.
struct Workout {
  enum class Form : std::uint8_t { directed, undirected, loopback };

  Form form = Form::directed;
  CaseIndex workload = 0;

  auto operator<=>(const Workout&) const = default;
};

struct Result {
  const Row* row = nullptr;
  const Row* whole = nullptr;  // of a sub-case: its command's row, if this result stands for it too
  Link link;
  CaseIndex workload = 0;
  Tick tick = 0;
  float weight = 1;  // the cases that fail in one visit are one event, and share its weight
  bool bad = false;
  bool has_cause = false;  // chance cannot have done it

  [[nodiscard]] Workout workout() const {
    if (is_loopback(link.pair)) return {Workout::Form::loopback, workload};
    return {link.undirected ? Workout::Form::undirected : Workout::Form::directed, workload};
  }
};

using Results = std::vector<const Result*>;  // in the order of time
using RowSet = std::unordered_set<const Row*>;

class Outcomes {
 public:
  // `results` are in the order of their ticks.
  Outcomes(const AttemptTable& table, std::vector<Result> results);
  Outcomes(const Outcomes&) = delete;
  Outcomes& operator=(const Outcomes&) = delete;

  [[nodiscard]] const AttemptTable& table() const { return table_; }
  [[nodiscard]] std::span<const Result> good() const { return good_; }
  [[nodiscard]] std::span<const Result> bad() const { return bad_; }
  // Good and bad ones.
  [[nodiscard]] const Results& touching(DeviceIndex device) const { return touching_[device]; }
  [[nodiscard]] Tick ticks() const { return ticks_; }
  // Of a bad result: its place in bad().
  [[nodiscard]] std::size_t number_of(const Result* bad) const { return bad - bad_.data(); }

 private:
  const AttemptTable& table_;
  std::vector<Result> good_;
  std::vector<Result> bad_;
  std::vector<Results> touching_;
  Tick ticks_ = 1;
};

// The end that a failure is known to belong to: a fault was local to it, or only its link went
// down.
inline std::optional<End> faulty_end(const Attempt& attempt) {
  const std::size_t ports_down = attempt.initiator == attempt.target
                                     ? std::min<std::size_t>(attempt.link_flaps.size(), 1)
                                     : attempt.link_flaps.size();
  if (attempt.failed_end || ports_down != 1) return attempt.failed_end;
  return *attempt.link_flaps.begin();
}

// Those with such a failure, or with a link that went down.
std::set<DeviceIndex> devices_with_own_faults(const AttemptTable& table);

// A failure that is known to be one end's says nothing about the pair, and one under load need not.
inline bool is_pair_failure(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail && !faulty_end(attempt) && !attempt.load_round;
}

// The passes and the pairs' failures; none if there is no such failure. A throttled port makes some
// transfers fail and others crawl, so a `slow` pass is bad too if its case has failures.
std::vector<Result> passes_and_failures(const AttemptTable& table, const RowSet& slow,
                                        const RowSet& left_out = {});

}  // namespace pairqual::diagnosis
