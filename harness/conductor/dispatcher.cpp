#include "harness/conductor/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/sorted.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

constexpr Seconds message_timeout{0.1};

}  // namespace

Dispatcher::Dispatcher(const RunnerContext& context, Runner& runner, Progress& progress)
    : cluster_{context.cluster},
      fleet_{context.fleet},
      options_{context.plan},
      runner_{runner},
      journal_{context.journal},
      progress_{progress},
      budget_{options_},
      usable_{transformed(fleet_.devices, &Device::usable)},
      task_sources_(fleet_.devices.size()) {}

void Dispatcher::run(PairFeed& feed, const std::function<TaskSource(Pair)>& tasks_of) {
  feed_ = &feed;
  last_ending_.reset();
  longest_pass_ = {};
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (!usable_[device]) feed.withdraw(device);
  }
  while (true) {
    notice_signal();
    if (const auto ended = runner_.take_ended()) {
      on_ended(*ended);
    } else if (const auto pair = takes_pairs() ? feed.take() : std::nullopt) {
      task_sources_[pair->initiator] = tasks_of(*pair);
      continue_pair(*pair, nullptr);
    } else if (runner_.busy()) {
      if (!only_slow_pairs_run() || !feed.let_in_more()) take_message(message_timeout);
    } else if (!takes_pairs() || !(feed.let_in_more() || feed.reconsider())) {
      break;
    }
  }
  feed_ = nullptr;
}

void Dispatcher::run_together(const std::vector<Task>& tasks) {
  notice_signal();
  if (stopping()) return;
  if (!budget_.fits(tasks.front(), cluster_.elapsed())) {
    left_out_for_time_ = left_out_for_time_ || tasks.front().purpose == Purpose::planned;
    return;
  }
  for (const Task& task : tasks) runner_.start(task);
  while (true) {
    while (const auto ended = runner_.take_ended()) on_ended(*ended);
    if (!runner_.busy()) return;
    runner_.attend();
    take_message(message_timeout / 10);
  }
}

bool Dispatcher::only_slow_pairs_run() const {
  return last_ending_ &&
         cluster_.elapsed() - *last_ending_ > std::max(Seconds{0.2}, 2 * longest_pass_);
}

void Dispatcher::continue_pair(Pair pair, const Attempt* last) {
  std::optional<Task> task = task_sources_[pair.initiator](last);
  if (task && !stopping() && can_run(pair)) {
    if (budget_.fits(*task, cluster_.elapsed())) return runner_.start(std::move(*task));
    left_out_for_time_ = left_out_for_time_ || task->purpose == Purpose::planned;
  }
  feed_->give_back(pair);
}

bool Dispatcher::skip(const Task& task, const SkipReason& reason) {
  // There may be millions, and the other ranks must go on hearing from this one.
  if (skips_++ % 4096 == 0) take_message(Seconds{});
  if (ending_ || !journal_.problem().empty()) return false;
  if (budget_.spent(cluster_.elapsed())) {
    left_out_for_time_ = true;
    return false;
  }
  progress_.on_attempt(runner_.record_skip(task, reason));
  return true;
}

void Dispatcher::close_devices() {
  if (!ending_) runner_.close_devices(usable_);
  while (runner_.busy()) take_message(message_timeout);
}

// A launcher answers the death of one rank by signalling the rest, so a signal may be all that is
// heard of it.
void Dispatcher::notice_signal() {
  const auto signal = signalled_ ? std::nullopt : cluster_.interruption();
  if (!signal) return;
  signalled_ = ending_ = true;
  for (const Rank rank : cluster_.ping_ranks()) on_rank_lost(rank);
  stop_reasons_.push_back("interrupted by " + *signal);
}

void Dispatcher::take_message(Seconds timeout) {
  notice_signal();
  if (signalled_ || budget_.spent(cluster_.elapsed())) {
    runner_.abandon(std::nullopt);
    if (!runner_.busy()) return;
  }
  progress_.update(cluster_.elapsed(), [&] {
    return transformed(runner_.pairs_under_way(), [&](Pair pair) {
      return fleet_.short_name(pair.initiator) + " -> " + fleet_.short_name(pair.target);
    });
  });
  std::optional<Delivery> delivery = cluster_.receive(timeout);
  if (!delivery) return runner_.attend();
  if (std::holds_alternative<RankLost>(delivery->message)) return on_rank_lost(delivery->from);
  runner_.on_message(std::move(delivery->message));
}

void Dispatcher::on_ended(const Runner::Ended& ended) {
  last_ending_ = cluster_.elapsed();
  const Pair pair = ended.task.pair;
  if (ended.attempt) {
    progress_.on_attempt(*ended.attempt);
    budget_.learn(ended.task, *ended.attempt);
    if (ended.attempt->outcome == Outcome::pass)
      longest_pass_ = std::max(longest_pass_, ended.attempt->seconds);
    for (const End end : both_ends) {
      if (const auto problem = watch_.observe(ended, end)) set_aside(pair[end], *problem);
    }
    if (options_.stop_on_fault && ended.attempt->outcome == Outcome::fail && !ending_) {
      ending_ = true;
      stop_reasons_.emplace_back("stopped at the first fault, as --stop-on-fault asks");
    }
  }
  for (const End end : both_ends) {
    if (ended.in_use[end] && withdraw(pair[end])) in_use_.push_back(pair[end]);
  }
  const bool for_time = !ending_ && can_run(pair);
  if (ended.cut_off && for_time && ended.task.purpose == Purpose::planned) {
    cut_one_off_ = true;
    const Attempt skip = runner_.record_skip(
        ended.task, {"still running when the time limit came", ReasonCode::time_limit});
    progress_.say(
        fmt::format("{} -> {} {}: {}", skip.initiator, skip.target, skip.case_name, skip.reason));
  }
  if (feed_ != nullptr) continue_pair(pair, ended.attempt ? &*ended.attempt : nullptr);
}

void Dispatcher::on_rank_lost(Rank rank) {
  const auto host = std::ranges::find_if(
      fleet_.hosts, [&](const Host& each) { return contains(each.ranks, rank); });
  const std::string what = fmt::format("rank {} on {} stopped answering", rank, host->name);
  stop_reasons_.push_back(what);
  journal_.record().lost_ranks.push_back({rank, host->name, cluster_.now()});
  // A user's command cannot be told that its peer has gone, and would keep its device.
  ending_ = ending_ || options_.command.has_value();
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (fleet_.devices[device].rank == rank) set_aside(device, {.reason = what});
  }
  runner_.abandon(rank);
  journal_.save_record();  // the launcher may kill this rank next
}

bool Dispatcher::withdraw(DeviceIndex device) {
  if (!usable_[device]) return false;
  usable_[device] = false;
  if (feed_ != nullptr) feed_->withdraw(device);
  return true;
}

void Dispatcher::set_aside(DeviceIndex device, const DeviceProblem& problem) {
  if (!withdraw(device)) return;
  const std::string name = fleet_.devices[device].name.full();
  journal_.set_aside(name, problem);
  progress_.say(fmt::format("{}: {}", name, problem.reason));
}

bool Dispatcher::takes_pairs() const {
  return !stopping() && !(last_turn_ && cluster_.elapsed() >= *last_turn_);
}

bool Dispatcher::stopping() const {
  return ending_ || !journal_.problem().empty() ||
         (last_start_ && cluster_.elapsed() >= *last_start_);
}

PairSet Dispatcher::usable_of(PairSet pairs) const {
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (!usable_[device]) pairs.erase_device(device);
  }
  return pairs;
}

std::string Dispatcher::what_cut_it_short() const {
  std::vector<std::string> reasons = stop_reasons_;
  if (!journal_.problem().empty()) reasons.push_back(journal_.problem());
  return short_list(reasons, 4, "; ");
}

}  // namespace pairqual
