#include "matrix/history/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "matrix/history/ambiguous_names.hpp"
#include "matrix/history/chronology.hpp"
#include "matrix/history/repeated_results.hpp"
#include "matrix/history/spellings.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

// The name from before keep_labels_apart().
std::string without_label_tag(const std::string& device) {
  constexpr std::string_view tag = "@label";
  return device.substr(0, device.size() - (device.ends_with(tag) ? tag.size() : 0));
}

bool has_labels(const RunRecord& record, const HistoryFilter& filter) {
  return std::ranges::includes(record.labels, filter.labels);
}

// A folder that holds only synthetic runs is reported as such.
void keep_one_kind(HistorySelection& selection, const HistoryFilter& filter) {
  const bool synthetic =
      filter.synthetic || std::ranges::none_of(selection.runs, [&](const StoredRun& run) {
        return !run.record.synthetic && has_labels(run.record, filter);
      });
  const std::uint64_t all = count_runs(selection.runs);
  std::erase_if(selection.runs,
                [&](const StoredRun& run) { return run.record.synthetic != synthetic; });
  const std::uint64_t dropped = all - count_runs(selection.runs);
  if (dropped == 0) return;
  selection.notes.push_back(synthetic ? fmt::format("left out {}", count_of(dropped, "real run"))
                                      : fmt::format("left out {}, which --synthetic shows",
                                                    count_of(dropped, "synthetic run")));
}

// Copies of one run may have been resumed apart, and then give one id to different attempts.
bool adds_to(const StoredRun& original, StoredRun& copy) {
  std::unordered_map<std::uint64_t, const Attempt*> held;
  for (const Attempt& attempt : original.attempts) held.emplace(attempt.id.key(), &attempt);
  bool adds = false;
  for (Attempt& attempt : copy.attempts) {
    const auto same = held.find(attempt.id.key());
    if (same == held.end()) {
      adds = true;
    } else if (same->second->time != attempt.time || same->second->outcome != attempt.outcome) {
      adds = true;
      attempt.id = attempt.id.str() + "@" + format_time(attempt.time.value_or(Timestamp{}));
    }
  }
  return adds;
}

// Of the copies of a run, some perhaps taken while it was going, the fullest stays.
void drop_copies(HistorySelection& selection) {
  std::ranges::stable_sort(selection.runs, std::greater{}, [](const StoredRun& run) {
    return std::tuple{run.attempts.size(), !run.damaged, run.record.state == RunState::complete};
  });
  std::unordered_map<std::string, std::size_t> originals;
  std::vector<StoredRun> kept;
  for (StoredRun& run : selection.runs) {
    const auto [original, is_first] = originals.try_emplace(run.record.id, kept.size());
    if (is_first || adds_to(kept[original->second], run)) kept.push_back(std::move(run));
  }
  if (const std::size_t copies = selection.runs.size() - kept.size(); copies > 0) {
    selection.notes.push_back(
        fmt::format("left out {} already found in another directory", count_of(copies, "run")));
  }
  selection.runs = std::move(kept);
}

void sort_by_start(std::vector<StoredRun>& runs) {
  std::ranges::stable_sort(runs, {}, [](const StoredRun& run) {
    return std::tie(run.record.started ? run.record.started : run.record.ended, run.path);
  });
}

// Matching a glob is slow, and a million attempts hold few names.
class Globs {
 public:
  using Matcher = bool (*)(const std::string& pattern, const std::string& name);
  Globs(const std::vector<std::string>& patterns, Matcher matcher)
      : patterns_{patterns}, matcher_{matcher} {}

  bool match(const std::string& name) {
    if (patterns_.empty()) return true;
    const auto [known, is_new] = matches_.try_emplace(name);
    if (is_new) {
      known->second = std::ranges::any_of(patterns_, [&](const std::string& pattern) {
        return pattern == name || matcher_(pattern, name);
      });
    }
    return known->second;
  }

 private:
  const std::vector<std::string>& patterns_;
  Matcher matcher_;
  std::unordered_map<std::string, bool> matches_;
};

class Narrower {
 public:
  explicit Narrower(const HistoryFilter& filter) : filter_{filter} {
    for (const std::string& device : filter.failing) failing_.insert(without_label_tag(device));
  }

  // Returns whether anything of the run is left.
  bool narrow(StoredRun& run) {
    RunRecord& record = run.record;
    const bool held_nothing = run.attempts.empty() && !record.plan.has_cases();
    const bool began_before =
        filter_.since && (record.is_imported() || record.started < filter_.since);
    std::erase_if(run.attempts, [&](const Attempt& attempt) { return !keeps(attempt, record); });
    std::erase_if(record.untested_devices, [&](const UntestedDevice& untested) {
      return !keeps_pair(untested.device, untested.device);
    });
    // What a plan asked for before --since would otherwise count as never run.
    if (began_before) record.plan = {};
    narrow_plan(record.plan);
    // A card that is missing is none of those that a job was granted.
    for (Inventory& inventory : record.inventories) {
      if (!filter_.devices.empty()) inventory.missing_devices.clear();
    }
    if (held_nothing) return !began_before && has_host(record) && filter_.devices.empty();
    return !run.attempts.empty() || (record.plan.has_cases() && record.plan.pairs.size() > 0);
  }

  [[nodiscard]] std::uint64_t untimed() const { return untimed_; }

 private:
  bool on_host(const std::string& device) {
    const std::size_t slash = device.find('/');
    return filter_.hosts.empty() || hosts_.match(device.substr(0, slash == SIZE_MAX ? 0 : slash));
  }

  bool is_listed(const std::string& device) {
    if (filter_.devices.empty()) return true;
    const auto [known, is_new] = listed_.try_emplace(device);
    if (is_new) known->second = filter_.lists(device);
    return known->second;
  }

  bool keeps_pair(const std::string& initiator, const std::string& target) {
    return (on_host(initiator) || on_host(target)) &&
           ((is_listed(initiator) && is_listed(target)) || failing_.contains(initiator) ||
            failing_.contains(target));
  }

  bool has_host(const RunRecord& record) {
    return filter_.hosts.empty() ||
           std::ranges::any_of(record.inventories, [&](const Inventory& inventory) {
             return std::ranges::any_of(inventory.hosts, [&](const HostInventory& host) {
               return hosts_.match(host.name);
             });
           });
  }

  bool keeps(const Attempt& attempt, const RunRecord& record) {
    // A port that was down kept every case from running.
    if (attempt.case_name != device_check_case && !cases_.match(attempt.case_name)) return false;
    if (!keeps_pair(attempt.initiator, attempt.target)) return false;
    if (!filter_.since) return true;
    const auto time = attempt.time || record.is_imported() ? attempt.time : record.started;
    if (!time) ++untimed_;
    return time >= filter_.since;
  }

  // Some of a target's senders would look slow without the others, so all stay or none.
  void narrow_round(LoadRound& round) {
    std::set<std::string> partly_gone;
    for (const NamedPair& pair : round.pairs) {
      if (!keeps_pair(pair.initiator, pair.target)) partly_gone.insert(pair.target);
    }
    std::erase_if(round.pairs,
                  [&](const NamedPair& pair) { return partly_gone.contains(pair.target); });
  }

  void narrow_plan(Plan& plan) {
    std::erase_if(plan.cases, [&](const std::string& name) { return !cases_.match(name); });
    std::erase_if(plan.load,
                  [&](const LoadRound& round) { return !cases_.match(round.case_name); });
    if (!plan.has_cases()) plan = {};
    if (filter_.hosts.empty() && filter_.devices.empty()) return;
    for (LoadRound& round : plan.load) narrow_round(round);
    std::vector<bool> wanted;
    for (const std::string& device : plan.devices) wanted.push_back(keeps_pair(device, device));
    std::vector<Pair> pairs = plan.pairs.list();
    std::erase_if(pairs, [&](Pair pair) {
      return !keeps_pair(plan.devices[pair.initiator], plan.devices[pair.target]);
    });
    for (const Pair pair : pairs) wanted[pair.initiator] = wanted[pair.target] = true;
    std::vector<std::string> devices;
    std::vector<DeviceIndex> moved_to;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      moved_to.push_back(static_cast<DeviceIndex>(devices.size()));
      if (wanted[index]) devices.push_back(plan.devices[index]);
    }
    plan.devices = std::move(devices);
    plan.pairs = PairSet{plan.devices.size()};
    for (const Pair pair : pairs)
      plan.pairs.insert({moved_to[pair.initiator], moved_to[pair.target]});
  }

  const HistoryFilter& filter_;
  Globs hosts_{filter_.hosts, host_matches};
  Globs cases_{filter_.cases, case_matches};
  std::unordered_map<std::string, bool> listed_;
  std::set<std::string> failing_;
  std::uint64_t untimed_ = 0;
};

void note_unknown_cases(HistorySelection& selection, const HistoryFilter& filter) {
  if (filter.cases.empty()) return;
  std::set<std::string_view> known;
  for (const StoredRun& run : selection.runs) {
    known.insert(run.record.plan.cases.begin(), run.record.plan.cases.end());
    for (const Attempt& attempt : run.attempts) known.insert(attempt.case_name.str());
  }
  for (const std::string& wanted : filter.cases) {
    const auto is_meant = [&](std::string_view name) {
      return case_matches(wanted, std::string{name});
    };
    if (has_wildcard(wanted) || std::ranges::any_of(known, is_meant)) continue;
    selection.notes.push_back(
        fmt::format("no run has the case '{}'{}", wanted,
                    did_you_mean(wanted, std::vector(known.begin(), known.end()))));
  }
}

void narrow(HistorySelection& selection, const HistoryFilter& filter) {
  if (!filter.since && filter.hosts.empty() && filter.cases.empty() && filter.devices.empty())
    return;
  note_unknown_cases(selection, filter);
  Narrower narrower{filter};
  std::vector<StoredRun> kept;
  for (StoredRun& run : selection.runs) {
    if (narrower.narrow(run)) kept.push_back(std::move(run));
  }
  selection.runs = std::move(kept);
  if (narrower.untimed() > 0) {
    selection.notes.push_back(
        fmt::format("left out {} with no recorded time, because --since needs one",
                    count_of(narrower.untimed(), "attempt")));
  }
}

void name_future_results(HistorySelection& selection, Timestamp now) {
  std::vector<std::string> paths;
  std::uint64_t count = 0;
  std::optional<Timestamp> last;
  for (StoredRun& run : selection.runs) {
    run.dated_ahead = diagnosis::lies_ahead(run.record, now);
    const std::uint64_t before = count;
    for_each_attempt(run, [&](const Attempt& attempt) {
      const auto time =
          attempt.time || run.record.is_imported() ? attempt.time : run.record.started;
      if (!diagnosis::lies_ahead(time, now)) return;
      ++count;
      last = std::max(last, time);
    });
    if (count > before) paths.push_back(run.path);
  }
  if (!last) return;
  selection.notes.push_back(fmt::format(
      "results dated in the future clear nothing: {} in {}, up to {}. It is now {}; check the "
      "clocks, and the time zone of an import",
      count_of(count, "attempt"), list_in_words(paths, 10), diagnosis::to_the_minute(*last),
      diagnosis::to_the_minute(now)));
}

}  // namespace

bool stands_for(DeviceName pattern, const std::string& device) {
  const DeviceName name = DeviceName::parse(without_label_tag(device));
  if (name.host.empty()) pattern.host.clear();
  // A card that was replaced is NAME@GUID, which may end in any number.
  return name.device.find('@') == std::string::npos ? device_matches(pattern, name)
                                                    : pattern.on_host() == name.on_host();
}

bool HistoryFilter::lists(const std::string& device) const {
  return devices.empty() || std::ranges::any_of(devices, [&](const DeviceName& pattern) {
           return stands_for(pattern, device);
         });
}

HistorySelection select_history(std::vector<StoredRun> runs, const HistoryFilter& filter,
                                Timestamp now) {
  HistorySelection selection{std::move(runs)};
  keep_one_kind(selection, filter);
  std::ranges::move(unify_spellings(selection.runs), std::back_inserter(selection.notes));
  // A run that the filter leaves out still shows that a card was replaced.
  sort_by_start(selection.runs);
  follow_guids(selection, now);
  std::erase_if(selection.runs,
                [&](const StoredRun& run) { return !has_labels(run.record, filter); });
  merge_repeated_results(selection.runs);
  drop_copies(selection);
  sort_by_start(selection.runs);
  narrow(selection, filter);
  mark_ambiguous_names(selection.runs);
  keep_labels_apart(selection);
  name_future_results(selection, now);
  if (selection.runs.empty()) selection.notes.emplace_back("no run matches the filters");
  return selection;
}

}  // namespace pairqual
