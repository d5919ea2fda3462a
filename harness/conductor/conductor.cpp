#include "harness/conductor/conductor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/follow_up.hpp"

namespace pairqual {
namespace {

// With fewer peers than this, the trouble may be those pairs' and not the device's.
constexpr std::size_t peers_before_retirement = 3;
constexpr int most_follow_up_rounds = 12;

}  // namespace

Conductor::Conductor(Cluster& cluster, const Fleet& fleet, const RunOptions& options,
                     InjectionPlan injections, Journal& journal, Progress& progress)
    : cluster_{cluster},
      fleet_{fleet},
      options_{options},
      journal_{journal},
      progress_{progress},
      dispatcher_{cluster, fleet, options, std::move(injections), journal},
      lost_with_(fleet.devices.size()) {
  std::map<std::string, DeviceIndex> index_of;
  for (const Device& device : fleet.devices) {
    index_of[device.name.full()] = static_cast<DeviceIndex>(usable_.size());
    usable_.push_back(device.usable());
  }
  const std::vector<Attempt>& stored = journal.run().attempts;
  for (std::size_t index = 0; index < stored.size(); ++index) {
    const Attempt& attempt = stored[index];
    if (!case_index(attempt.case_name)) continue;
    const Pair pair{index_of.at(attempt.initiator), index_of.at(attempt.target)};
    if (attempt.purpose == Purpose::planned) resumed_[pair].push_back(index);
    if (attempt.purpose == Purpose::retest) ++retests_done_[pair];
    progress_.on_attempt(attempt);
  }
}

std::optional<std::string> Conductor::run(const PairSet& allowed) {
  const Seconds began = cluster_.elapsed();
  Plan& plan = journal_.record().plan;
  std::uint32_t round = 0;
  while (round < plan.repeat && run_round(round)) ++round;
  // Rounds for --duration join the plan only once whole, so that the last one's rest is not missed.
  if (options_.duration) deadline_ = began + *options_.duration;
  while (deadline_ && run_round(round)) plan.repeat = ++round;
  deadline_.reset();
  if (options_.retests > 0) run_follow_ups(allowed);
  if (!early_end_) close_devices();
  return early_end_;
}

bool Conductor::run_round(std::uint32_t round) {
  const std::size_t before = journal_.run().attempts.size();
  run_pairs(journal_.record().plan.pairs, [&](Pair pair) { return planned_agenda(pair, round); });
  const bool nothing_can_run =
      deadline_ && journal_.run().attempts.size() == before && resumed_.empty();
  return !early_end_ && !out_of_time() && !nothing_can_run;
}

Conductor::Agenda Conductor::planned_agenda(Pair pair, std::uint32_t round) {
  const auto done = retests_done_.find(pair);
  const std::uint32_t used =
      done == retests_done_.end() ? 0 : std::min(done->second, options_.retests);
  PairAgenda agenda{options_, pair, round, options_.retests - used};
  if (const auto stored = resumed_.find(pair); stored != resumed_.end()) {
    for (const std::size_t index : stored->second) {
      const Attempt& attempt = journal_.run().attempts[index];
      if (attempt.round == round)
        agenda.record(*case_index(attempt.case_name), attempt.purpose, attempt.outcome);
    }
  }
  return [this, pair, agenda](const Attempt* last) mutable {
    if (last != nullptr) agenda.record(*case_index(last->case_name), last->purpose, last->outcome);
    if (last != nullptr && last->purpose == Purpose::retest) ++retests_done_[pair];
    return agenda.next();
  };
}

void Conductor::run_follow_ups(const PairSet& allowed) {
  for (int round = 0; round < most_follow_up_rounds && !early_end_; ++round) {
    PairSet open = allowed;
    for (DeviceIndex device = 0; device < usable_.size(); ++device) {
      for (DeviceIndex peer = 0; !usable_[device] && peer < usable_.size(); ++peer) {
        open.erase({device, peer});
        open.erase({peer, device});
      }
    }
    const std::vector<FollowUp> wanted = deciding_runs(journal_.run(), open);
    if (wanted.empty()) return;
    std::map<Pair, std::deque<Task>> together;
    std::vector<Task> alone;
    for (const FollowUp& follow_up : wanted) {
      const auto index = case_index(follow_up.case_name);
      if (!index) continue;
      const Task task{follow_up.pair, *index, follow_up.purpose, 0, follow_up.alone, true};
      task.alone ? alone.push_back(task) : together[task.pair].push_back(task);
    }
    run_tasks(together);
    for (const Task& task : alone) run_tasks({{task.pair, {task}}});
  }
}

void Conductor::run_tasks(const std::map<Pair, std::deque<Task>>& tasks) {
  PairSet pairs{fleet_.devices.size()};
  for (const auto& entry : tasks) pairs.insert(entry.first);
  run_pairs(pairs, [&](Pair pair) -> Agenda {
    return [&list = tasks.at(pair), next = std::size_t{0}](const Attempt* /*last*/) mutable {
      return next < list.size() ? std::optional{list[next++]} : std::nullopt;
    };
  });
}

void Conductor::run_pairs(const PairSet& pairs, const std::function<Agenda(Pair)>& agenda_of) {
  scheduler_.emplace(pairs);
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (!usable_[device]) scheduler_->withdraw(device);
  }
  while (true) {
    if (const auto ended = dispatcher_.take_ended()) {
      on_ended(*ended);
    } else if (const auto pair = early_end_ || out_of_time() ? std::nullopt : scheduler_->take()) {
      agendas_[*pair] = agenda_of(*pair);
      continue_pair(*pair, nullptr);
    } else if (!dispatcher_.idle()) {
      take_message();
    } else {
      return;
    }
  }
}

void Conductor::continue_pair(Pair pair, const Attempt* last) {
  const std::optional<Task> task = agendas_.at(pair)(last);
  if (task && !early_end_ && !out_of_time() && usable_[pair.initiator] && usable_[pair.target]) {
    return dispatcher_.start(*task);
  }
  agendas_.erase(pair);
  scheduler_->give_back(pair);
}

void Conductor::take_message() {
  if (const auto signal = cluster_.interruption()) {
    early_end_ = "interrupted by " + *signal;
    closing_.clear();
    return dispatcher_.abandon(std::nullopt);
  }
  progress_.update(cluster_.elapsed(), [&] {
    const auto name = [&](DeviceIndex index) {
      return fleet_.hosts.size() == 1 ? fleet_.devices[index].name.on_host()
                                      : fleet_.devices[index].name.full();
    };
    std::vector<std::string> pairs;
    for (const Pair pair : dispatcher_.pairs_under_way())
      pairs.push_back(name(pair.initiator) + " -> " + name(pair.target));
    return pairs;
  });
  std::optional<Delivery> delivery = cluster_.receive(Seconds{0.2});
  if (!delivery) return;
  if (std::holds_alternative<RankLost>(delivery->message)) return on_rank_lost(delivery->from);
  auto* const message = std::get_if<FromWorker>(&delivery->message);
  if (message == nullptr) return;
  if (auto* const report = std::get_if<EndReport>(&message->reply))
    return dispatcher_.on_report(std::move(*report));
  const DeviceReply& closed = std::get<DeviceReply>(message->reply);
  if (closing_.erase(message->worker) == 0 || !closed.error) return;
  journal_.add_device_check(fleet_.devices[Fleet::device_of(message->worker)].name.full(),
                            {.outcome = Outcome::fail,
                             .reason = "closing the device: " + closed.error->message,
                             .fault = closed.lost.value_or(FaultKind::teardown)});
}

void Conductor::on_ended(const Dispatcher::Ended& ended) {
  if (ended.attempt) {
    progress_.on_attempt(*ended.attempt);
    for (const End end : both_ends) watch_for_bad_device(ended, end);
    if (options_.stop_on_fault && ended.attempt->outcome == Outcome::fail && !early_end_) {
      early_end_ = "stopped at the first fault, as --stop-on-fault asks";
    }
  }
  continue_pair(ended.task.pair, ended.attempt ? &*ended.attempt : nullptr);
}

void Conductor::watch_for_bad_device(const Dispatcher::Ended& ended, End end) {
  const Attempt& attempt = *ended.attempt;
  const DeviceIndex device = ended.task.pair[end];
  std::set<DeviceIndex>& peers = lost_with_[device];
  if (attempt.outcome == Outcome::pass) peers.clear();
  if (attempt.failed_end == end &&
      (attempt.fault == FaultKind::hang || attempt.fault == FaultKind::crash)) {
    peers.insert(ended.task.pair[other(end)]);
  }
  if (ended.unkillable[end]) {
    retire(device,
           {Outcome::fail, "retired: its worker is stuck in the kernel and cannot be killed", "",
            FaultKind::hang});
  } else if (peers.size() >= peers_before_retirement) {
    retire(device,
           {Outcome::fail,
            fmt::format("retired: its worker hung or crashed with {} peers in a row, last {}",
                        peers.size(), attempt.reason),
            "", attempt.fault});
  }
}

void Conductor::retire(DeviceIndex device, const DeviceTrouble& trouble) {
  if (!usable_[device]) return;
  usable_[device] = false;
  scheduler_->withdraw(device);
  const std::string name = fleet_.devices[device].name.full();
  journal_.set_aside(name, trouble);
  progress_.say(fmt::format("{}: {}", name, trouble.reason));
}

// The run ends there: MPI promises nothing once a rank has gone, and --resume can do the rest.
void Conductor::on_rank_lost(Rank rank) {
  const auto host = std::ranges::find_if(
      fleet_.hosts, [&](const Host& each) { return std::ranges::count(each.ranks, rank) > 0; });
  const std::string what = fmt::format("rank {} on {} stopped answering", rank, host->name);
  progress_.say(what);
  early_end_ = early_end_ ? *early_end_ + "; " + what : what;
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    if (fleet_.devices[device].rank != rank || !usable_[device]) continue;
    usable_[device] = false;
    journal_.set_aside(fleet_.devices[device].name.full(), {.reason = what});
  }
  closing_.clear();
  dispatcher_.abandon(rank);
}

void Conductor::close_devices() {
  for (DeviceIndex device = 0; device < usable_.size(); ++device) {
    for (const End end : both_ends) {
      if (!usable_[device]) continue;
      const Route route = fleet_.route({device, device}, end);
      cluster_.send(route.rank, ToWorker{route.worker, DeviceOrder::close});
      closing_.insert(route.worker);
    }
  }
  while (!closing_.empty()) take_message();
}

bool Conductor::out_of_time() const {
  return deadline_ && cluster_.elapsed() >= *deadline_;
}

std::optional<std::size_t> Conductor::case_index(const std::string& name) const {
  const auto found = std::ranges::find(options_.cases, name, &Case::name);
  if (found == options_.cases.end()) return std::nullopt;
  return static_cast<std::size_t>(found - options_.cases.begin());
}

}  // namespace pairqual
