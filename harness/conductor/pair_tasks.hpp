// What one pair is to run next, given how it has done so far.
#pragma once

#include "harness/runners/task.hpp"
#include "harness/setup/plan_options.hpp"

namespace pairqual {

// One repetition of the plan on one pair: its cases in order, then retests of the first that
// failed.
class PairTasks {
 public:
  // How far to go for now.
  struct Reach {
    std::size_t cases = SIZE_MAX;
    bool retests = true;
  };

  // `retests` is how many the pair may still have.
  PairTasks(const PlanOptions& options, Pair pair, std::uint32_t repetition, std::uint32_t retests);

  std::optional<Task> next(Reach reach);
  std::optional<Task> next() { return next(Reach{}); }
  // Also for the attempts of a resumed run, before the first call to next().
  void record(std::size_t case_index, Purpose purpose, Outcome outcome);

 private:
  [[nodiscard]] std::string why_heavier_cases_are_left_out() const;

  const PlanOptions* options_;
  Pair pair_;
  std::uint32_t repetition_;
  std::uint32_t retests_;
  std::vector<std::optional<Outcome>> outcomes_;
  bool begun_ = false;
};

}  // namespace pairqual
