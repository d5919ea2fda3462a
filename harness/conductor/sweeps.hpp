// Runs the repetitions of the plan: the cheapest case on every pair, then the next, with retests of
// what fails. Once a cause is established, the pairs that it would only fail again are skipped.
#pragma once

#include "harness/conductor/dispatcher.hpp"
#include "harness/conductor/repetition_results.hpp"

namespace pairqual {

class Sweeps {
 public:
  // `order` is that of --history; if it is empty, pairs are taken as they fit best. What the
  // journal holds already is not run again.
  Sweeps(const Fleet& fleet, const PlanOptions& options, Dispatcher& dispatcher,
         const Journal& journal, Progress& progress, std::vector<Pair> order);

  // Gives whether the repetition ran to its end.
  bool run(std::uint32_t repetition);
  // The pairs on which every case of that repetition has ended. No later repetition may have been
  // run.
  [[nodiscard]] PairSet finished_pairs(std::uint32_t repetition);
  [[nodiscard]] bool follows_history() const { return !order_.empty(); }

 private:
  struct Earlier {
    Pair pair;
    std::size_t case_index;
    Outcome outcome;
  };

  void turn_to(std::uint32_t repetition);
  // Runs the cases from `first` on, as far as `reach` goes.
  void sweep(std::size_t first, PairTasks::Reach reach);
  void retest();
  // `reach` is read anew for each task, and must outlive them.
  Dispatcher::TaskSource tasks_of(Pair pair, const PairTasks::Reach& reach, Screen* screen);
  // Skips, on each pair that the feed has held, what is left of the first `cases`.
  void skip_ruled_out(PairFeed& feed, std::string_view tested, std::size_t cases);

  const PlanOptions& options_;
  Dispatcher& dispatcher_;
  const PairSet& planned_;
  Progress& progress_;
  std::vector<Pair> order_;
  std::vector<Placement> places_;  // empty if nothing is screened

  std::map<std::uint32_t, std::vector<Earlier>> earlier_;  // by repetition, before a resume
  std::map<Pair, std::uint32_t> retests_done_;
  std::optional<RepetitionResults> results_;
  // Of the latest sweep. A pair that stepped aside in an earlier one goes on this far.
  PairTasks::Reach reach_;
};

}  // namespace pairqual
