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
      claims_{fleet_},
      stalls_{fleet_.devices.size()} {}

void Dispatcher::run(PairFeed& feed, const std::function<TaskSource(Pair)>& tasks_of) {
  feed_ = &feed;
  last_ending_.reset();
  longest_pass_ = {};
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (!usable_[device]) feed.withdraw(device);
  }
  while (true) {
    notice_signal();
    if (hear_runner()) continue;
    if (const auto pair = takes_pairs() ? feed.take() : std::nullopt) {
      turns_[++last_number_] = {.pair = *pair, .tasks = tasks_of(*pair), .feed = &feed};
      continue_turn(last_number_, nullptr);
    } else if (!wait_for_pairs(feed)) {
      break;
    }
  }
  for (auto& entry : turns_) entry.second.feed = nullptr;
  full_.clear();
  feed_ = nullptr;
}

bool Dispatcher::wait_for_pairs(PairFeed& feed) {
  const Screen* const screen = feed.screen();
  if (turns_.size() > turns_aside_ || (!full_.empty() && feed.waiting() > 0) ||
      (screen != nullptr && screen->awaits_results())) {
    if (!only_slow_pairs_run() || !feed.let_in_more()) take_message(message_timeout);
    return true;
  }
  if (takes_pairs() && (feed.let_in_more() || feed.reconsider())) return true;
  // Their tasks refer to the screen.
  if (screen == nullptr || turns_.empty()) return false;
  take_message(message_timeout);
  return true;
}

void Dispatcher::wait_for_all() {
  while (!turns_.empty()) {
    if (!hear_runner()) take_message(message_timeout);
  }
}

std::vector<Pair> Dispatcher::pairs_aside(Purpose purpose) const {
  std::vector<Pair> pairs;
  for (const auto& [number, turn] : turns_) {
    if (turn.purpose == purpose) pairs.push_back(turn.pair);
  }
  return pairs;
}

bool Dispatcher::hear_runner() {
  // Stalls come first, because the turn of an attempt that has ended may be gone.
  if (const auto task = runner_.take_stalled()) {
    stalls_.note_stall(task->pair);
    Turn& turn = turns_.at(task->turn);
    if (turn.feed != nullptr && turn.feed->screen() != nullptr)
      turn.feed->screen()->record_early_failure(turn.pair);
    step_aside(turn);
    return true;
  }
  const auto ended = runner_.take_ended();
  if (!ended) return false;
  on_ended(*ended);
  if (std::exchange(turns_.at(ended->task.turn).has_claims, false)) {
    claims_.give_back(ended->task);
    for (const End end : both_ends) use_room_on(ended->task.pair[end]);
  }
  continue_turn(ended->task.turn, ended->attempt ? &*ended->attempt : nullptr);
  return true;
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

void Dispatcher::continue_turn(std::uint64_t number, const Attempt* last) {
  Turn& turn = turns_.at(number);
  std::optional<Task> task = turn.tasks(last);
  if (!task) return end_turn(number);
  task->turn = number;
  turn.purpose = task->purpose;
  start(std::move(*task));
}

void Dispatcher::start(Task task) {
  if (stopping() || !can_run(task.pair)) return end_turn(task.turn);
  if (!budget_.fits(task, cluster_.elapsed())) {
    left_out_for_time_ = left_out_for_time_ || task.purpose == Purpose::planned;
    return end_turn(task.turn);
  }
  if (task.skip_reason.empty()) {
    using enum DeviceClaims::Use;
    const DeviceClaims::Use use = !runner_.can_share(task)           ? exclusive
                                  : stalls_.expects_stall(task.pair) ? stalling
                                                                     : shared;
    if (const auto full = claims_.take(task, use))
      return waiting_[*full].push_back(std::move(task));
    Turn& turn = turns_.at(task.turn);
    turn.has_claims = true;
    if (use == stalling) step_aside(turn);
  }
  runner_.start(std::move(task));
}

void Dispatcher::use_room_on(DeviceIndex device) {
  if (full_.erase(device) > 0) feed_->set_free(device);
  auto tasks = waiting_.extract(device);
  if (!tasks) return;
  for (Task& task : tasks.mapped()) start(std::move(task));
}

void Dispatcher::step_aside(Turn& turn) {
  if (std::exchange(turn.aside, true)) return;
  ++turns_aside_;
  for (const DeviceIndex device : std::set{turn.pair.initiator, turn.pair.target}) {
    if (claims_.is_full(device)) {
      full_.insert(device);
    } else {
      turn.feed->set_free(device);
    }
  }
}

void Dispatcher::end_turn(std::uint64_t number) {
  const Turn turn = std::move(turns_.extract(number).mapped());
  if (!turn.aside) return turn.feed->give_back(turn.pair);
  --turns_aside_;
  if (turn.feed != nullptr) turn.feed->end(turn.pair);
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
    stalls_.note(pair, *ended.attempt);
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
