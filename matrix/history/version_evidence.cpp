#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/outcomes/same_test.hpp"
#include "matrix/records/pair_count.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_listed = 4;

// One regression, while its cases are being gathered.
struct Gathered {
  Regression regression;
  std::set<Link> failing;
  std::set<Link> unrecovered;
  bool some_pass = false;
  bool command_changed = false;
};

std::string summary_of(const Gathered& gathered) {
  const Regression& regression = gathered.regression;
  const std::vector<std::string> changes = change_phrases(regression.changes);
  PairCount failing;
  PairCount recovered;
  for (const Link link : gathered.failing) {
    failing.add(!link.undirected);
    if (!gathered.unrecovered.contains(link)) recovered.add(!link.undirected);
  }
  std::string summary = fmt::format(
      "{} failed on {}{}{}, after {}. Pairs passed before, and no single device is in all the "
      "failures: this is a regression, not a bad pair.",
      list_in_words(regression.cases, max_listed), gathered.some_pass ? "" : "all ", failing.text(),
      (gathered.some_pass ? ", nearly all that ran" : " that ran") +
          time_phrase("from", regression.since),
      list_in_words(changes, max_listed));
  if (changes.size() > 1)
    summary += " These changes happened together, so any of them could be the cause.";
  if (gathered.command_changed) summary += " The command changed too, and could be the cause.";
  if (recovered.total() > 0)
    summary += fmt::format(" Of those, {} passed later, on other versions.", recovered.text());
  return summary;
}

// The version changes, whatever their hosts.
std::set<std::string> versions_in(const std::vector<FactChange>& changes) {
  std::set<std::string> versions;
  for (const FactChange& change : changes) {
    if (!is_reboot(change)) versions.insert(change.what + "\n" + change.after);
  }
  return versions;
}

// "hcomm 9.2 and 9.3; kernel 6.1".
std::string versions_phrase(const std::set<KnownFact>& versions) {
  std::map<std::string, std::vector<std::string>> values;
  for (const KnownFact& version : versions) values[version.what].push_back(version.value);
  std::vector<std::string> parts;
  for (const auto& [what, own] : values) {
    if (parts.size() < max_listed) parts.push_back(what + " " + list_in_words(own, max_listed));
  }
  if (values.size() > parts.size())
    parts.push_back(count_of(values.size() - parts.size(), "other"));
  return join(parts, "; ");
}

}  // namespace

VersionEvidence::VersionEvidence(const AttemptTable& table, const Chronology& order,
                                 const AttemptConditions& conditions,
                                 const std::set<CaseIndex>& failed_cases)
    : table_{table}, order_{order}, conditions_{conditions} {
  find_varying_versions(failed_cases);
  for (const Row& row : table.rows()) {
    if (row_failed(&row)) failed_workloads_.insert(row.attempt->workload);
  }
  for (const Cell& cell : Prefetched{table.cells()}) {
    if (failed_cases.contains(cell.workload)) add_cell(cell);
  }
  find_regressions();
}

void VersionEvidence::find_varying_versions(const std::set<CaseIndex>& failed_cases) {
  std::map<FactIndex, std::size_t> combinations;
  for (const Row& row : Prefetched{table_.rows()}) {
    if (!failed_cases.contains(row.workload)) continue;
    const AttemptConditions::Stamp stamp = conditions_.stamp_of(row);
    const auto [entry, is_new] = varying_.try_emplace(stamp.versions);
    if (!is_new) continue;
    entry->second = conditions_.versions_of(stamp);
    for (const FactIndex version : entry->second) ++combinations[version];
  }
  for (auto& entry : varying_) {
    std::erase_if(entry.second,
                  [&](FactIndex version) { return combinations[version] == varying_.size(); });
  }
}

const std::vector<FactIndex>& VersionEvidence::varying_of(const Row& row) const {
  return varying_.at(conditions_.stamp_of(row).versions);
}

void VersionEvidence::add_cell(const Cell& cell) {
  struct Seen {
    std::size_t first = 0;
    bool passed = false;
  };
  std::vector<const Row*> results = order_.results_of({&cell, 1});
  // A pass of what never failed clears no version. It only shows how a failing pair did before.
  const auto failure = std::ranges::find_if(results, row_failed);
  const Timestamp onset = failure == results.end() ? Timestamp::min() : order_.when(**failure);
  std::erase_if(results, [&](const Row* row) {
    return (!failed_workloads_.contains(row->attempt->workload) && order_.when(*row) > onset) ||
           (!row_failed(row) && order_.is_future(*row));
  });
  std::map<FactIndex, Seen> seen;
  std::vector<std::size_t> passes;
  std::size_t last_failure = 0;
  for (std::size_t position = 0; position < results.size(); ++position) {
    const bool passed = !row_failed(results[position]);
    if (passed) passes.push_back(position);
    if (!passed) last_failure = position;
    for (const FactIndex version : varying_of(*results[position])) {
      seen.try_emplace(version, Seen{position}).first->second.passed |= passed;
    }
  }
  const auto count_pass = [&](Passes& so_far) { so_far = {so_far.links + 1, cell.link}; };
  if (!passes.empty()) count_pass(case_passes_[cell.workload]);
  for (const auto& [version, on] : seen) {
    Record& record = records_[{cell.workload, version}];
    if (on.passed) {
      count_pass(record.passes);
      continue;
    }
    const auto next_pass = std::ranges::upper_bound(passes, on.first);
    const bool passed_since = next_pass != passes.end();
    record.casualties.push_back({&cell, on.first > 0 ? results[on.first - 1] : nullptr,
                                 results[on.first], passed_since,
                                 passed_since && *next_pass < last_failure});
  }
}

// A regression: at least nine in ten of the pairs that ran a case on a version never passed it
// there, they share no device, and two of them passed it just before that version came.
void VersionEvidence::find_regressions() {
  std::map<std::set<std::string>, Gathered> by_change;
  for (const auto& [key, record] : records_) {
    const std::vector<Casualty>& casualties = record.casualties;
    if (casualties.size() < std::max<std::size_t>(2, 9 * record.passes.links)) continue;
    const auto all_touch = [&casualties](End end) {
      return std::ranges::all_of(casualties, [&](const Casualty& one) {
        return touches(one.cell->link.pair, casualties.front().cell->link.pair[end]);
      });
    };
    if (all_touch(End::initiator) || all_touch(End::target)) continue;
    std::vector<Casualty> onsets = casualties;
    const auto is_repeated = [&](const Casualty& one) {
      return is_same_workload({table_, *one.before}, {table_, *one.first});
    };
    // A new version often comes with a new path in a command, but needs no new link setting.
    std::erase_if(onsets, [&](const Casualty& one) {
      return !one.before || row_failed(one.before) ||
             !(is_repeated(one) || table_.runs()[one.first->run].record.made_by("exec"));
    });
    if (onsets.size() < 2) continue;
    // The pair whose two attempts lie closest has the fewest other changes between them.
    const Casualty closest = std::ranges::min(onsets, {}, [&](const Casualty& one) {
      return order_.when(*one.first) - order_.when(*one.before);
    });
    const std::vector<FactChange> changes =
        fact_changes(conditions_.facts_of(*closest.before), conditions_.facts_of(*closest.first));
    const std::set<std::string> versions = versions_in(changes);
    const KnownFact& version = conditions_.fact(key.second);
    if (!versions.contains(version.what + "\n" + version.value)) continue;

    Gathered& gathered =
        by_change.try_emplace(versions, Gathered{{.changes = changes}}).first->second;
    Regression& regression = gathered.regression;
    // The records of one case follow each other.
    const std::string& name = table_.cases()[key.first];
    if (regression.cases.empty() || regression.cases.back() != name)
      regression.cases.push_back(name);
    gathered.command_changed |= !is_repeated(closest);
    gathered.some_pass |= record.passes.links > 0;
    for (const Casualty& one : casualties) {
      gathered.failing.insert(one.cell->link);
      if (!one.passed_since) gathered.unrecovered.insert(one.cell->link);
      const std::optional<Timestamp> time = one.first->attempt->time;
      if (time && (!regression.since || time < regression.since)) regression.since = time;
      const bool failed_before = one.before != nullptr && row_failed(one.before);
      if (!failed_before && !one.failed_after_passing) regressed_.insert(one.cell);
    }
  }
  for (auto& entry : by_change) {
    entry.second.regression.summary = summary_of(entry.second);
    regressions_.push_back(std::move(entry.second.regression));
  }
  std::ranges::stable_sort(regressions_, {}, &Regression::since);
}

std::string VersionEvidence::verdict_on(std::span<const Row* const> results) const {
  std::set<KnownFact> cleared;
  std::set<KnownFact> open;
  bool knows_versions = false;
  bool others_passed = false;
  for (const Row* row : results) {
    if (!row_failed(row)) continue;
    knows_versions |= std::ranges::max(conditions_.stamp_of(*row).versions) > 0;
    const auto passes = case_passes_.find(row->workload);
    others_passed |= passes != case_passes_.end() && passes->second.other_than(row->link());
    for (const FactIndex version : varying_of(*row)) {
      const bool clear = records_.at({row->workload, version}).passes.other_than(row->link());
      (clear ? cleared : open).insert(conditions_.fact(version));
    }
  }
  if (!knows_versions) return {};
  if (!others_passed)
    return "No other pair has passed the cases that it failed, so any version could be the cause.";
  std::erase_if(open, [&](const KnownFact& version) { return cleared.contains(version); });
  if (!open.empty()) {
    return fmt::format(
        "These versions could be the cause, since no other pair has passed on them: {}.",
        versions_phrase(open));
  }
  return fmt::format(
      "No version alone explains it: other pairs passed on each version on which it failed{}.",
      cleared.empty() ? "" : " (" + versions_phrase(cleared) + ")");
}

}  // namespace pairqual::diagnosis
