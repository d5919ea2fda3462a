#include "harness/conductor/conductor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/follow_up.hpp"

namespace pairqual {
namespace {

constexpr int most_follow_up_rounds = 16;

}  // namespace

Conductor::Conductor(Cluster& cluster, const Fleet& fleet, const RunOptions& options,
                     Runner& runner, Journal& journal, Progress& progress, std::vector<Pair> order)
    : cluster_{cluster},
      fleet_{fleet},
      options_{options},
      runner_{runner},
      journal_{journal},
      progress_{progress},
      order_{std::move(order)},
      budget_{options} {
  std::map<std::string, DeviceIndex> index_of;
  for (const Device& device : fleet.devices) {
    index_of[device.name.full()] = static_cast<DeviceIndex>(usable_.size());
    usable_.push_back(device.usable());
  }
  for (const Attempt& attempt : journal.run().attempts) {
    const auto index = case_index(attempt.case_name);
    if (!index || attempt.reason == cut_off_reason) continue;
    const Pair pair{index_of.at(attempt.initiator), index_of.at(attempt.target)};
    if (attempt.purpose == Purpose::planned)
      done_.insert({{pair, attempt.round}, {*index, attempt.outcome}});
    if (attempt.purpose == Purpose::retest) ++retests_done_[pair];
    progress_.on_attempt(attempt);
  }
}

std::optional<std::string> Conductor::run(const PairSet& allowed) {
  const Seconds began = cluster_.elapsed();
  Plan& plan = journal_.record().plan;
  std::uint32_t round = 0;
  while (round < plan.repeat && run_round(round)) ++round;
  const bool cut_short = left_out_for_time_;
  // Rounds for --duration join the plan only once whole, so that the last one's rest is not missed.
  if (options_.duration) end_of_duration_ = began + *options_.duration;
  while (end_of_duration_ && round == plan.repeat && run_round(round)) plan.repeat = ++round;
  end_of_duration_.reset();
  if (options_.retests > 0) run_follow_ups(allowed);
  if (!early_end_) runner_.close_devices(usable_);
  while (runner_.busy()) take_message();
  if (early_end_ || !(cut_short || cut_one_off_)) return early_end_;
  if (!order_.empty() && !cut_one_off_) {
    keep_only_finished_pairs();
    if (plan.pairs.size() > 0) return std::nullopt;
  }
  return fmt::format("--time-limit {} ended it", format_duration(*options_.time_limit));
}

bool Conductor::run_round(std::uint32_t round) {
  const std::size_t cases = options_.cases.size();
  std::vector<PairAgenda::Reach> sweeps{{cases, true}};
  if (budget_.limited() && order_.empty()) {
    // Every pair gets a case before any gets the next. Retests wait for the two cheapest.
    sweeps.clear();
    for (std::size_t count = 1; count <= cases; ++count) {
      sweeps.push_back({count, false});
      if (count >= 2 || count == cases) sweeps.push_back({count, true});
    }
  }
  for (const PairAgenda::Reach reach : sweeps) {
    if (!run_pairs(journal_.record().plan.pairs, order_,
                   [&](Pair pair) { return planned_agenda(pair, round, reach); })) {
      return false;
    }
  }
  return !stopping() && !left_out_for_time_;
}

Conductor::Agenda Conductor::planned_agenda(Pair pair, std::uint32_t round,
                                            PairAgenda::Reach reach) {
  const auto retested = retests_done_.find(pair);
  const std::uint32_t used =
      retested == retests_done_.end() ? 0 : std::min(retested->second, options_.retests);
  PairAgenda agenda{options_, pair, round, options_.retests - used};
  const auto [first, end] = done_.equal_range({pair, round});
  for (auto entry = first; entry != end; ++entry)
    agenda.record(entry->second.first, Purpose::planned, entry->second.second);
  return [this, pair, round, reach, agenda](const Attempt* last) mutable {
    if (last != nullptr) {
      const std::size_t index = case_index(last->case_name).value();
      agenda.record(index, last->purpose, last->outcome);
      if (last->purpose == Purpose::retest) ++retests_done_[pair];
      if (last->purpose == Purpose::planned && budget_.limited())
        done_.insert({{pair, round}, {index, last->outcome}});
    }
    return agenda.next(reach);
  };
}

// With --history, what one short job leaves is the next one's plan, and no gap in this one's.
void Conductor::keep_only_finished_pairs() {
  RunRecord& record = journal_.record();
  const std::size_t planned = record.plan.pairs.size();
  for (const Pair pair : order_) {
    if (done_.count({pair, record.plan.repeat - 1}) < options_.cases.size())
      record.plan.pairs.erase(pair);
  }
  record.warnings.push_back(fmt::format(
      "the time limit allowed {} of {}; later jobs with the same --history take the rest",
      record.plan.pairs.size(), count_of(planned, "directed pair")));
}

void Conductor::run_follow_ups(const PairSet& allowed) {
  for (int round = 0; round < most_follow_up_rounds && !stopping(); ++round) {
    PairSet open = allowed;
    for (DeviceIndex device = 0; device < usable_.size(); ++device) {
      for (DeviceIndex peer = 0; !usable_[device] && peer < usable_.size(); ++peer) {
        open.erase({device, peer});
        open.erase({peer, device});
      }
    }
    std::map<Pair, std::deque<Task>> together;
    std::vector<Task> alone;
    for (const FollowUp& follow_up : deciding_runs(journal_.run(), open)) {
      // A command's sub-case is run by running the command.
      const auto index = options_.exec ? 0 : case_index(follow_up.case_name);
      if (!index) continue;
      const Task task{follow_up.pair, *index, follow_up.purpose, 0, follow_up.alone, true};
      task.alone ? alone.push_back(task) : together[task.pair].push_back(task);
    }
    const std::size_t before = journal_.run().attempts.size();
    run_tasks(together);
    for (const Task& task : alone) run_tasks({{task.pair, {task}}});
    if (journal_.run().attempts.size() == before) return;
  }
}

void Conductor::run_tasks(const std::map<Pair, std::deque<Task>>& tasks) {
  PairSet pairs{fleet_.devices.size()};
  for (const auto& entry : tasks) pairs.insert(entry.first);
  run_pairs(pairs, {}, [&](Pair pair) -> Agenda {
    return [&list = tasks.at(pair), next = std::size_t{0}](const Attempt* /*last*/) mutable {
      return next < list.size() ? std::optional{list[next++]} : std::nullopt;
    };
  });
}

bool Conductor::run_pairs(const PairSet& pairs, std::span<const Pair> order,
                          const std::function<Agenda(Pair)>& agenda_of) {
  scheduler_.emplace(pairs, order);
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (!usable_[device]) scheduler_->withdraw(device);
  }
  const bool any = scheduler_->waiting() > 0;
  while (true) {
    if (const auto signal = cluster_.interruption(); signal && !early_end_)
      early_end_ = "interrupted by " + *signal;
    if (const auto ended = runner_.take_ended()) {
      on_ended(*ended);
    } else if (const auto pair = stopping() ? std::nullopt : scheduler_->take()) {
      agendas_[*pair] = agenda_of(*pair);
      continue_pair(*pair, nullptr);
    } else if (runner_.busy()) {
      take_message();
    } else {
      return any;
    }
  }
}

void Conductor::continue_pair(Pair pair, const Attempt* last) {
  const std::optional<Task> task = agendas_.at(pair)(last);
  if (task && !stopping() && usable_[pair.initiator] && usable_[pair.target]) {
    if (budget_.fits(*task, cluster_.elapsed())) return runner_.start(*task);
    left_out_for_time_ = left_out_for_time_ || task->purpose == Purpose::planned;
  }
  agendas_.erase(pair);
  scheduler_->give_back(pair);
}

void Conductor::take_message() {
  const auto signal = cluster_.interruption();
  if (signal) early_end_ = "interrupted by " + *signal;
  if (signal || budget_.spent(cluster_.elapsed())) return runner_.abandon(std::nullopt);
  progress_.update(cluster_.elapsed(), [&] {
    std::vector<std::string> pairs;
    for (const Pair pair : runner_.pairs_under_way()) {
      pairs.push_back(fleet_.short_name(pair.initiator) + " -> " + fleet_.short_name(pair.target));
    }
    return pairs;
  });
  std::optional<Delivery> delivery = cluster_.receive(Seconds{0.1});
  if (!delivery) return;
  if (std::holds_alternative<RankLost>(delivery->message)) return on_rank_lost(delivery->from);
  runner_.on_message(std::move(delivery->message));
}

void Conductor::on_ended(const Runner::Ended& ended) {
  if (ended.attempt) {
    progress_.on_attempt(*ended.attempt);
    budget_.learn(ended.task, *ended.attempt);
    for (const End end : both_ends) {
      if (const auto trouble = watch_.observe(ended, end))
        set_aside(ended.task.pair[end], *trouble);
    }
    if (options_.stop_on_fault && ended.attempt->outcome == Outcome::fail && !early_end_) {
      early_end_ = "stopped at the first fault, as --stop-on-fault asks";
    }
  }
  if (ended.cut_off && !early_end_ && ended.task.purpose == Purpose::planned) {
    cut_one_off_ = true;
    const Attempt skip = runner_.record_skip(ended.task, std::string{cut_off_reason});
    progress_.say(
        fmt::format("{} -> {} {}: {}", skip.initiator, skip.target, skip.case_name, skip.reason));
  }
  continue_pair(ended.task.pair, ended.attempt ? &*ended.attempt : nullptr);
}

// The run ends there: MPI promises nothing once a rank has gone, and --resume can do the rest.
void Conductor::on_rank_lost(Rank rank) {
  const auto host = std::ranges::find_if(
      fleet_.hosts, [&](const Host& each) { return std::ranges::count(each.ranks, rank) > 0; });
  const std::string what = fmt::format("rank {} on {} stopped answering", rank, host->name);
  early_end_ = early_end_ ? *early_end_ + "; " + what : what;
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (fleet_.devices[device].rank == rank) set_aside(device, {.reason = what});
  }
  runner_.abandon(rank);
}

void Conductor::set_aside(DeviceIndex device, const DeviceTrouble& trouble) {
  if (!usable_[device]) return;
  usable_[device] = false;
  scheduler_->withdraw(device);
  const std::string name = fleet_.devices[device].name.full();
  journal_.set_aside(name, trouble);
  progress_.say(fmt::format("{}: {}", name, trouble.reason));
}

bool Conductor::stopping() const {
  return early_end_ || (end_of_duration_ && cluster_.elapsed() >= *end_of_duration_);
}

std::optional<std::size_t> Conductor::case_index(std::string_view name) const {
  const auto found = std::ranges::find(options_.cases, name, &Case::name);
  if (found == options_.cases.end()) return std::nullopt;
  return static_cast<std::size_t>(found - options_.cases.begin());
}

}  // namespace pairqual
