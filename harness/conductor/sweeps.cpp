#include "harness/conductor/sweeps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/name_positions.hpp"
#include "base/text.hpp"
#include "matrix/plan/screen_reasons.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual {
namespace {

// Whether the ends reached each other, if the attempt shows. A slow pair did, and a fault that is
// local to one end says nothing of it.
std::optional<bool> got_through(const Attempt& attempt) {
  if (attempt.outcome == Outcome::pass || attempt.fault == FaultKind::slow) return true;
  if (attempt.outcome == Outcome::fail && !attempt.failed_end) return false;
  return std::nullopt;
}

// For a level. --memory gives all cases one variant.
bool varies_its_first_case(const PlanOptions& options) {
  const Variant first = options.variant_of(0);
  return !first.empty() && options.cases.size() > 1 && first != options.variant_of(1);
}

}  // namespace

Sweeps::Sweeps(const Fleet& fleet, const PlanOptions& options, Dispatcher& dispatcher,
               const Journal& journal, Progress& progress, std::vector<Pair> order)
    : options_{options},
      dispatcher_{dispatcher},
      planned_{journal.run().record.plan.pairs},
      progress_{progress},
      order_{std::move(order)} {
  if (!options.exhaustive && is_worth_screening(planned_)) places_ = fleet.places();
  const NamePositions index_of{journal.run().record.plan.devices};
  for_each_attempt(journal.run(), [&](const Attempt& attempt) {
    const auto index = options.index_of_case(attempt.case_name);
    if (!index || attempt.reason_code == ReasonCode::time_limit) return;
    progress_.on_attempt(attempt);
    if (options.cases[*index].load != Load::none) return;
    const Pair pair{index_of.at(attempt.initiator), index_of.at(attempt.target)};
    dispatcher_.stalls().note(pair, attempt);
    if (attempt.purpose == Purpose::planned)
      earlier_[attempt.repetition].push_back({pair, *index, attempt.outcome});
    if (attempt.purpose == Purpose::retest) ++retests_done_[pair];
  });
}

void Sweeps::turn_to(std::uint32_t repetition) {
  if (results_ && results_->repetition() == repetition) return;
  results_.emplace(repetition, planned_.device_count(), options_.pair_cases().size());
  for (const Earlier& attempt : earlier_[repetition])
    results_->record(attempt.pair, attempt.case_index, attempt.outcome);
  earlier_.erase(repetition);
}

bool Sweeps::run(std::uint32_t repetition) {
  if (dispatcher_.usable_of(planned_).size() == 0) return false;
  turn_to(repetition);
  const std::size_t cases = options_.pair_cases().size();
  if (follows_history() || options_.isolation == Isolation::pair) {
    sweep(0, {cases, true});  // both need a pair's cases to run one after the other
  } else {
    for (std::size_t index = 0; index < cases && !dispatcher_.stopping(); ++index) {
      sweep(index, {index + 1, false});
      // The two cheapest cases show most faults, and a time limit may not leave room for more.
      if (index == 1 || (index > 1 && dispatcher_.time_is_limited())) retest();
    }
  }
  dispatcher_.wait_for_all();
  retest();
  dispatcher_.wait_for_all();
  return !dispatcher_.stopping() && !dispatcher_.left_out_for_time();
}

void Sweeps::sweep(std::size_t first, PairTasks::Reach reach) {
  PairSet pairs{planned_.device_count()};
  for (const Pair pair : planned_.list()) {
    if (!results_->done(pair, reach.cases - 1)) pairs.insert(pair);
  }
  reach_ = reach;
  for (const Pair pair : dispatcher_.pairs_aside(Purpose::planned)) pairs.erase(pair);
  PairFeed feed = places_.empty() ? PairFeed{pairs, order_}
                                  : PairFeed{pairs, order_, places_, options_.pairs.undirected};
  dispatcher_.run(feed, [&](Pair pair) { return tasks_of(pair, reach_, feed.screen()); });
  if (feed.screen() == nullptr || !dispatcher_.takes_pairs()) return;
  for (const Pair pair : results_->unexplained_failures().list()) {
    if (feed.screen()->rules_out(pair)) results_->explain(pair);
  }
  // A level's first case is one that all others depend on. Any other may fail by itself, and so
  // may one variant.
  const bool for_good = first == 0 && !options_.cases_named && !varies_its_first_case(options_);
  skip_ruled_out(feed, first + 1 == reach.cases ? options_.cases[first].name : "some case",
                 for_good ? options_.pair_cases().size() : reach.cases);
}

void Sweeps::retest() {
  static constexpr PairTasks::Reach only_retests{0, true};
  PairSet pairs = results_->unexplained_failures();
  for (const Pair pair : dispatcher_.pairs_aside(Purpose::retest)) pairs.erase(pair);
  PairFeed feed{pairs};
  dispatcher_.run(feed, [&](Pair pair) { return tasks_of(pair, only_retests, nullptr); });
}

Dispatcher::TaskSource Sweeps::tasks_of(Pair pair, const PairTasks::Reach& reach, Screen* screen) {
  const auto retested = retests_done_.find(pair);
  const std::uint32_t used =
      retested == retests_done_.end() ? 0 : std::min(retested->second, options_.retests);
  PairTasks tasks{options_, pair, results_->repetition(), options_.retests - used};
  results_->brief(tasks, pair);
  return [this, pair, &reach, screen, tasks = std::move(tasks),
          passed = std::optional<bool>{}](const Attempt* last) mutable {
    if (last != nullptr) {
      const std::size_t index = options_.index_of_case(last->case_name).value();
      tasks.record(index, last->purpose, last->outcome);
      if (last->purpose == Purpose::retest) ++retests_done_[pair];
      if (last->purpose == Purpose::planned) results_->record(pair, index, last->outcome);
      if (const auto through = got_through(*last)) passed = passed.value_or(true) && *through;
    }
    std::optional<Task> task = tasks.next(reach);
    if (task && task->purpose == Purpose::retest && !options_.exhaustive &&
        dispatcher_.stalls().explains(pair))
      task.reset();
    if (screen != nullptr && task) task->likely_cause = screen->likely_cause(pair);
    if (screen != nullptr && !task && passed) screen->record(pair, *passed);
    return task;
  };
}

void Sweeps::skip_ruled_out(PairFeed& feed, std::string_view tested, std::size_t cases) {
  const std::vector<Pair> pairs = feed.held().list();
  if (pairs.empty()) return;
  const ScreenReasons reasons{*feed.screen(), tested};
  std::map<std::string_view, std::size_t> counts;
  for (const Pair pair : pairs) ++counts[reasons.of(pair)];
  constexpr std::size_t max_told = 8;
  if (counts.size() > max_told) {
    progress_.say(fmt::format("skipping {}, for {} known causes",
                              count_pairs(pairs.size(), !options_.pairs.undirected),
                              counts.size()));
    counts.clear();
  }
  for (const auto& [reason, count] : counts)
    progress_.say(
        fmt::format("skipping {}, {}", count_pairs(count, !options_.pairs.undirected), reason));
  for (const Pair pair : pairs) {
    for (std::size_t index = 0; index < cases; ++index) {
      if (results_->done(pair, index)) continue;
      const Task task{.pair = pair, .case_index = index, .repetition = results_->repetition()};
      if (!dispatcher_.skip(task, {reasons.of(pair), ReasonCode::known_cause})) return;
      results_->record(pair, index, Outcome::skip);
    }
  }
}

PairSet Sweeps::finished_pairs(std::uint32_t repetition) {
  turn_to(repetition);
  PairSet finished{planned_.device_count()};
  for (const Pair pair : planned_.list()) {
    if (results_->done(pair, options_.pair_cases().size() - 1)) finished.insert(pair);
  }
  return finished;
}

}  // namespace pairqual
