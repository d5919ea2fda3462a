#include "harness/watch/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/name_positions.hpp"
#include "base/random.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/conductor/conductor.hpp"
#include "harness/system/console.hpp"
#include "harness/watch/watch_text.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/findings/summarize.hpp"
#include "reports/render/render.hpp"

namespace pairqual {
namespace {

WatchScope watched_by(const Preparation& prepared) {
  const Fleet& fleet = prepared.fleet;
  WatchScope watched{.pairs = prepared.pairs.planned.list(), .allowed = prepared.pairs.allowed};
  for (DeviceIndex device = 0; device < fleet.devices.size(); ++device) {
    if (!fleet.devices[device].usable()) watched.allowed.erase_device(device);
  }
  for (const Host& host : fleet.hosts) watched.hosts.insert(host.name);
  for (const Device& device : fleet.devices) watched.devices.emplace_back(device.name.full());
  std::erase_if(watched.pairs, [&](Pair pair) {
    return !fleet.devices[pair.initiator].usable() || !fleet.devices[pair.target].usable();
  });
  return watched;
}

// How many regular rounds it takes to test every pair, if each does `done` pairs.
std::size_t rounds_for_all(const WatchScope& scope, std::size_t done, std::uint32_t each) {
  const auto shares = [](std::size_t all, std::size_t share) { return (all + share - 1) / share; };
  std::vector<PerEnd<std::size_t>> pairs(scope.devices.size());
  std::size_t rounds = shares(scope.pairs.size(), std::max<std::size_t>(done, 1));
  for (const Pair pair : scope.pairs) {
    for (const End end : both_ends) {
      if (pair.initiator != pair.target)
        rounds = std::max(rounds, shares(++pairs[pair[end]][end], each));
    }
  }
  return rounds;
}

}  // namespace

Rounds::Rounds(WatchedCluster& cluster, const RunOptions& run, const WatchOptions& watch,
               const RoundFolders& folders)
    : cluster_{cluster}, run_{run}, watch_{watch}, folders_{folders} {}

void Rounds::take(const Review& review) {
  newest_ = std::max(newest_, review.newest);
  to_clear_ = review.to_clear;
  tracked_ = review.tracked;
  known_.guids = review.guids;
  if (review.ages) ages_ = *review.ages;
}

std::uint64_t Rounds::attempts() const {
  return earlier_attempts_ + (journal_ == nullptr ? 0 : journal_->run().attempts.size());
}

const Attempt* Rounds::new_failure() const {
  if (journal_ == nullptr || journal_->run().record.journal.value().failed == 0) return nullptr;
  for (const Attempt& attempt : journal_->run().attempts) {
    const auto is_its = [&](const NamedPair& pair) {
      return attempt.initiator == pair.initiator && attempt.target == pair.target;
    };
    if (attempt.outcome == Outcome::fail && std::ranges::none_of(tracked_, is_its)) return &attempt;
  }
  return nullptr;
}

Seconds Rounds::stale_after() const {
  return watch_.stale_after.value_or(std::max(3 * std::max(cycle_, watch_.interval), Seconds{10}));
}

void Rounds::say(const std::string& line) const {
  print_watch_notice(is_synthetic(run_), line);
}

void Rounds::run(RoundKind kind) {
  const std::size_t losses = cluster_.losses();
  known_.lost_hosts.clear();
  for (const Host& host : hosts_) {
    if (contains(cluster_.of_lost_hosts(), host.name, &LostRank::host))
      known_.lost_hosts.push_back(host);
  }
  cluster_.restart_ranks();
  Preparation prepared;
  std::optional<InjectionPlan> injections;  // the last part of the preparation
  try {
    prepared = prepare_round(cluster_, run_.fleet, run_.plan, known_);
    add_warnings_of_flags(run_, prepared);
    injections.emplace(run_.native.injections, prepared.fleet);
    flags_have_fitted_ = true;
  } catch (const InputError& error) {
    if (!flags_have_fitted_) throw;
    store_failure(error.what());
  } catch (const EnvironmentError& error) {
    // After a loss, the other ranks try again at once.
    if (!cluster_.interruption() && cluster_.losses() == losses) store_failure(error.what());
  }
  if (injections) test(kind, prepared, std::move(*injections));
  cluster_.restart_ranks();
}

void Rounds::record_losses() {
  store_failure("");
}

void Rounds::notice_changes(const Preparation& prepared) {
  for (const Host& host : prepared.fleet.hosts) {
    std::erase_if(hosts_, [&](const Host& old) { return old.name == host.name; });
    hosts_.push_back(host);
  }
  std::vector<std::string> warnings =
      texts_of(prepared.warnings, [](const std::string& text) { return "warning: " + text; });
  for (const auto& [device, problem] : prepared.set_aside)
    warnings.push_back(fmt::format("{}: {}", device, problem.reason));
  for (const MissingDevices& missing : prepared.fleet.missing_devices)
    warnings.push_back(diagnosis::missing_devices_text(missing));
  for (const std::string& warning : warnings) {
    if (!contains(warnings_, warning)) say(warning);
  }
  warnings_ = std::move(warnings);

  for (const FactChange& change : ages_.turn_to({.settings = run_.record.settings,
                                  .workloads = run_.record.workloads,
                                  .inventories = {prepared.fleet.inventory()}})) {
    say(fmt::format("changed: {} {}: {} -> {}", change.subject, change.what, change.before,
                    change.after));
  }
}

// A control may have failed on a pair that the plan does not have.
std::vector<Pair> Rounds::due_pairs() const {
  const Timestamp now = cluster_.now();
  const std::vector<Interned>& devices = watched_.devices;
  const auto tried = [&](Pair pair) {
    return ages_.of(devices[pair.initiator], devices[pair.target], now).tried;
  };
  std::vector<Pair> due = watched_.pairs;
  std::erase_if(due, [&](Pair pair) { return tried(pair).has_value(); });
  NamePositions positions;
  for (DeviceIndex device = 0; device < devices.size(); ++device)
    positions.set(devices[device], device);
  for (const PairToClear& named : to_clear_) {
    if (!positions.find(named.initiator) || !positions.find(named.target)) continue;
    const Pair listed{positions.at(named.initiator), positions.at(named.target)};
    const Pair back{listed.target, listed.initiator};
    for (const Pair pair : {listed, named.directed ? listed : back}) {
      // A failure is slow, and leaves evidence.
      const bool can_wait =
          named.failing && tried(pair) && now - *tried(pair) < watch_.interval / 2;
      if (!can_wait && watched_.allowed.contains(pair)) due.push_back(pair);
    }
  }
  sort_unique(due);
  return due;
}

// The plan stays that of the watcher's seed, and the data is new.
RunOptions Rounds::options_of_next() const {
  RunOptions options = run_;
  options.plan.seed = derive_seed(run_.plan.seed, std::to_string(newest_ + 1));
  std::vector<std::string>& flags = options.record.reproduce_flags;
  if (const auto seed = std::ranges::find(flags, "--seed"); flags.end() - seed > 1)
    seed[1] = std::to_string(options.plan.seed);
  return options;
}

Journal Rounds::open(const RunOptions& options, const Preparation& prepared) {
  do {
    ++newest_;
  } while (folders_.has(newest_));
  StoredRun run = new_run(options, prepared, cluster_.now());
  run.path = folders_.path_of(newest_);
  open_record(run.record, prepared);
  if (prepared.fleet.hosts.empty()) run.record.inventories.clear();
  RunWriter writer = folders_.create(newest_, run.record);
  return {std::move(writer), std::move(run), attempt_capacity().attempts};
}

void Rounds::test(RoundKind kind, Preparation& prepared, InjectionPlan injections) {
  const Seconds began = cluster_.elapsed();
  notice_changes(prepared);
  const std::set<std::string> were_in_use = std::exchange(watched_, watched_by(prepared)).in_use;
  std::vector<Pair> order =
      ages_.choose(watched_.devices, kind == RoundKind::regular ? watched_.pairs : due_pairs(),
                   watch_.round_pairs, cluster_.now(), were_in_use);
  const std::size_t chosen = order.size();
  prepared.pairs.planned = PairSet{watched_.devices.size()};
  for (const Pair pair : order) prepared.pairs.planned.insert(pair);

  const RunOptions options = options_of_next();
  Journal journal = open(options, prepared);
  for (const auto& [device, problem] : prepared.set_aside) journal.set_aside(device, problem);
  if (!prepared.set_aside.empty()) journal.save_record();
  std::string reason =
      watched_.pairs.empty() ? "the devices and flags given leave no pair to test" : "";
  std::unique_ptr<Runner> runner;
  journal_ = &journal;
  try {
    const RunnerContext context{cluster_, prepared.fleet, options.plan, options.fleet.supervision,
                                journal};
    runner = make_runner(context, options, std::move(injections), {});
    if (options.fleet.needs_locks()) runner = with_brief_locks(context, std::move(runner));
    Progress progress{chosen * options.plan.cases.size(), std::nullopt, is_synthetic(options)};
    Conductor conductor{context, *runner, progress, std::move(order)};
    for (const DeviceIndex device : conductor.run_round(prepared.pairs.allowed, watch_.round_time))
      watched_.in_use.insert(watched_.devices[device]);
  } catch (const std::exception&) {
    reason = current_error_text();
    if (runner) runner->abandon(std::nullopt);  // which records the faults that are under way
  }
  journal_ = nullptr;
  earlier_attempts_ += journal.run().attempts.size();
  ages_.add(journal.run());
  if (kind == RoundKind::regular) {
    // What other runs kept it from says nothing of its own speed.
    const std::size_t done = watched_.in_use.empty() ? journal.record().plan.pairs.size() : chosen;
    const std::size_t rounds = rounds_for_all(watched_, done, watch_.round_pairs);
    cycle_ = static_cast<double>(rounds) * std::max(watch_.interval, cluster_.elapsed() - began);
  }
  // A history must not pass while the watcher has yet to test a pair, so those are a gap in it.
  const Timestamp now = cluster_.now();
  for (const Pair pair : watched_.pairs) {
    if (!ages_.of(watched_.devices[pair.initiator], watched_.devices[pair.target], now).tried)
      journal.record().plan.pairs.insert(pair);
  }
  close(journal, reason);
}

void Rounds::store_failure(const std::string& reason) {
  if (!reason.empty() && !contains(warnings_, reason)) say(reason);
  warnings_ = {reason};
  watched_.pairs.clear();
  watched_.allowed = PairSet{watched_.devices.size()};
  Journal journal = open(options_of_next(), {});
  close(journal, reason);
}

void Rounds::close(Journal& journal, std::string reason) {
  RunRecord& record = journal.record();
  // A host that has another rank left goes on with that one, but this round has missed something.
  for (const LostRank& lost : cluster_.of_lost_hosts()) {
    if (!contains(record.lost_ranks, lost.rank, &LostRank::rank)) record.lost_ranks.push_back(lost);
  }
  std::vector<std::string> reasons;
  for (const LostRank& lost : record.lost_ranks)
    reasons.push_back(fmt::format("rank {} on {} stopped answering", lost.rank, lost.host));
  reasons.insert(reasons.begin(), {std::move(reason), journal.problem()});
  std::erase(reasons, "");
  record.state_reason = short_list(reasons, 4, "; ");
  record.state = reasons.empty() ? RunState::complete : RunState::incomplete;
  record.ended = cluster_.now();
  const std::span runs{&journal.run(), 1};
  if (reasons.empty() && journal.run().attempts.empty() && record.untested_devices.empty() &&
      record.plan.pairs.size() == 0 && count_failures(runs) == 0 &&
      list_folder(folders_.path_of(newest_) / evidence_folder).empty()) {
    cluster_.stop_workers();  // a command that was given up may still write there
    return folders_.remove(folders_.path_of(newest_).filename());
  }
  journal.save_record();
  // `report` makes the other files, which would take most of the room.
  constexpr std::size_t max_pairs_in_a_summary = 4096;
  if (record.plan.pairs.size() <= max_pairs_in_a_summary)
    journal.save_file(summary_file, render(Format::json, summarize(runs), runs));
  if (!journal.problem().empty()) throw EnvironmentError(journal.problem());
}

}  // namespace pairqual
