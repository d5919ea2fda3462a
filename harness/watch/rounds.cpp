#include "harness/watch/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/random.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "harness/conductor/conductor.hpp"
#include "harness/system/console.hpp"
#include "matrix/findings/missing_devices.hpp"
#include "matrix/findings/summarize.hpp"
#include "reports/render/render.hpp"

namespace pairqual {
namespace {

std::map<std::string, const DeviceInventory*> devices_by_name(const Inventory& inventory) {
  std::map<std::string, const DeviceInventory*> devices;
  for (const HostInventory& host : inventory.hosts) {
    for (const DeviceInventory& device : host.devices) devices[device.name] = &device;
  }
  return devices;
}

std::string address_of(const DeviceInventory& device) {
  return device.lid.value_or(0) == 0 ? device.gid
                                     : fmt::format("{} LID {}", device.gid, *device.lid);
}

// With the devices that are new, and those that have another address.
std::vector<FactChange> changes_between(const Inventory& before, const Inventory& after) {
  std::vector<FactChange> changes = inventory_changes(before, after);
  const auto earlier = devices_by_name(before);
  for (const auto& [name, device] : devices_by_name(after)) {
    const auto old = earlier.find(name);
    if (old == earlier.end()) {
      changes.push_back({name, "device", "absent", "there"});
    } else if (address_of(*old->second) != address_of(*device)) {
      changes.push_back({name, "address", address_of(*old->second), address_of(*device)});
    }
  }
  return changes;
}

WatchScope watched_by(const Preparation& prepared) {
  const Fleet& fleet = prepared.fleet;
  WatchScope watched{.pairs = prepared.pairs.planned.list()};
  for (const Host& host : fleet.hosts) watched.hosts.insert(host.name);
  for (const Device& device : fleet.devices) watched.devices.emplace_back(device.name.full());
  std::erase_if(watched.pairs, [&](Pair pair) {
    return !fleet.devices[pair.initiator].usable() || !fleet.devices[pair.target].usable();
  });
  return watched;
}

}  // namespace

Rounds::Rounds(WatchedCluster& cluster, const RunOptions& run, const WatchOptions& watch,
               const RoundFolders& folders)
    : cluster_{cluster}, run_{run}, watch_{watch}, folders_{folders} {}

void Rounds::take(const Review& review) {
  newest_ = std::max(newest_, review.newest);
  to_clear_ = review.to_clear;
  known_.guids = review.guids;
  if (!review.times.empty()) ages_ = PairAges{review.times};
  if (review.inventory) inventory_ = review.inventory;
}

Interned Rounds::last_workload() const {
  return RunRecord{.workloads = run_.record.workloads}.digest_of(run_.plan.cases.back().name);
}

std::uint64_t Rounds::attempts() const {
  return earlier_attempts_ + (journal_ == nullptr ? 0 : journal_->run().attempts.size());
}

Seconds Rounds::stale_after() const {
  return watch_.stale_after.value_or(std::max(3 * std::max(cycle_, watch_.interval), Seconds{10}));
}

void Rounds::say(const std::string& line) const {
  print_notice((is_synthetic(run_) ? "[synthetic] " : "") + line);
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

  Inventory inventory = prepared.fleet.inventory();
  std::set<std::string> changed;
  for (const FactChange& change : changes_between(inventory_.value_or(inventory), inventory)) {
    say(fmt::format("changed: {} {}: {} -> {}", change.subject, change.what, change.before,
                    change.after));
    changed.insert(change.subject);
  }
  inventory_ = std::move(inventory);
  if (changed.empty()) return;
  ages_.forget([&](const std::string& device) {
    return changed.contains(device) || changed.contains(device.substr(0, device.find('/')));
  });
}

std::vector<Pair> Rounds::due_pairs() const {
  std::map<std::pair<std::string_view, std::string_view>, bool> failing;
  for (const PairToClear& pair : to_clear_) {
    failing[{pair.initiator.str(), pair.target.str()}] |= pair.failing;
    if (!pair.directed) failing[{pair.target.str(), pair.initiator.str()}] |= pair.failing;
  }
  const Timestamp now = cluster_.now();
  std::vector<Pair> due = watched_.pairs;
  std::erase_if(due, [&](Pair pair) {
    const PairTimes times =
        ages_.of(watched_.devices[pair.initiator], watched_.devices[pair.target], now);
    if (!times.tried) return false;
    const auto found = failing.find({times.initiator.str(), times.target.str()});
    // A failure is slow, and leaves evidence.
    return found == failing.end() || (found->second && now - *times.tried < watch_.interval / 2);
  });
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
  watched_ = watched_by(prepared);
  std::vector<Pair> order =
      ages_.choose(watched_.devices, kind == RoundKind::regular ? watched_.pairs : due_pairs(),
                   watch_.round_pairs, cluster_.now());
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
  ages_.add(journal.run(), last_workload());
  if (kind == RoundKind::regular) {
    // What other runs kept it from says nothing of its own speed.
    const std::size_t done = watched_.in_use.empty() ? journal.record().plan.pairs.size() : chosen;
    const std::size_t each = std::max<std::size_t>(done, 1);
    const std::size_t rounds = (watched_.pairs.size() + each - 1) / each;
    cycle_ = static_cast<double>(rounds) * std::max(watch_.interval, cluster_.elapsed() - began);
  }
  close(journal, reason);
}

void Rounds::store_failure(const std::string& reason) {
  if (!reason.empty() && !contains(warnings_, reason)) say(reason);
  warnings_ = {reason};
  watched_.pairs.clear();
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
      count_failures(runs) == 0 && list_folder(folders_.path_of(newest_) / evidence_folder).empty())
    return folders_.remove(folders_.path_of(newest_).filename());
  journal.save_record();
  // `report` makes the other files, which would take most of the room.
  journal.save_file(summary_file, render(Format::json, summarize(runs), runs));
  if (!journal.problem().empty()) throw EnvironmentError(journal.problem());
}

}  // namespace pairqual
