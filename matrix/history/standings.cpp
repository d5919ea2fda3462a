#include "matrix/history/standings.hpp"

#include <algorithm>

#include "base/sorted.hpp"

namespace pairqual::diagnosis {

Standings::Standings(const AttemptTable& table, const Chronology& order,
                     const std::set<std::string>& replaced, const HistoryOptions& options)
    : table_{table}, order_{order}, options_{options}, last_passes_(table.devices().size()) {
  for (const std::string& device : table.devices()) replaced_.push_back(replaced.contains(device));
  for (const StoredRun& run : table.runs()) {
    if (!run.record.names_labels() && contains(run.attempts, Outcome::error, &Attempt::outcome))
      misconfigured_.insert(&run.record);
  }
  clean.reserve(table.cells().size());
  for (std::span<const Cell> rest = table.cells(); !rest.empty();) {
    if (rest.size() > prefetch_distance) prefetch(rest[prefetch_distance]);
    const auto next =
        std::ranges::find_if(rest, [&](const Cell& cell) { return cell.link != rest[0].link; });
    add_link({rest.begin(), next});
    rest = {next, rest.end()};
  }
  for (const Row& check : table.device_checks()) judge_device_check(check);
  std::ranges::stable_sort(links, {}, [](const LinkStanding& link) {
    return std::pair{link.pair.standing, UINT64_MAX - link.pair.failed};
  });
}

const Row* Standings::later_of(const Row* one, const Row& other) const {
  return one != nullptr && order_.when(*one) > order_.when(other) ? one : &other;
}

void Standings::add_link(std::span<const Cell> cells) {
  const Link link = cells.front().link;
  LinkStanding standing{.link = link, .cells = cells};
  PairHistory& pair = standing.pair;
  pair.initiator = table_.device(link.pair.initiator);
  pair.target = table_.device(link.pair.target);
  pair.directed = !link.undirected;
  for (const Cell& cell : cells) {
    const std::uint64_t failed_before = pair.failed;
    for (const Row& row : cell.rows) {
      const std::optional<Timestamp> time = row.attempt->time;
      if (row_failed(&row)) {
        ++pair.failed;
        pair.last_failure = std::max(pair.last_failure, time);
        if (time && (!pair.first_failure || time < pair.first_failure)) pair.first_failure = time;
      } else if (row.attempt->outcome == Outcome::pass) {
        pair.passed += row.attempt->weight;
        if (order_.is_future(row)) continue;
        pair.last_pass = std::max(pair.last_pass, time);
        for (const End end : both_ends) {
          last_passes_[link.pair[end]] = later_of(last_passes_[link.pair[end]], row);
        }
      }
    }
    if (pair.failed > failed_before)
      standing.failed.push_back({&cell, least_cleared(table_, order_, cell)});
  }
  if (!standing.failed.empty()) {
    judge_failures(standing);
    pair.standing = std::ranges::min(standing.failed, {}, &FailedCase::standing).standing;
    pair.passes_in_a_row = std::ranges::min(
        transformed(standing.failed, [](const FailedCase& one) { return one.clearing.passes; }));
  }
  // A level leaves out the heavier cases where the light ones fail.
  if (pair.standing == Standing::known_issue) tracked_.insert(link);
  for (const Cell& cell : cells) sort_unfinished(cell);
  if (pair.failed > 0) {
    links.push_back(std::move(standing));
  } else if (pair.passed > 0) {
    clean.push_back({pair.initiator, pair.target, pair.directed,
                     static_cast<std::uint32_t>(pair.passed), pair.last_pass});
  }
}

const AttemptConditions& Standings::conditions() {
  return conditions_ ? *conditions_ : conditions_.emplace(table_, options_.events);
}

Course Standings::course_of(std::span<const Cell> cells) {
  return {table_, order_, cells, options_.passes_to_clear, [&](const Row& from, const Row& to) {
            return !fact_changes(conditions().facts_of(from), conditions().facts_of(to)).empty();
          }};
}

void Standings::judge_failures(LinkStanding& link) {
  constexpr std::uint64_t long_enough = UINT64_MAX;
  std::optional<Course> course;
  if (link.pair.failed > 1 && link.pair.passed > 0) course = course_of(link.cells);
  if (course) link.pair.relapses = course->relapses;
  const bool needs_more =
      options_.relapses_need_more && course && course->streak_needed() > options_.passes_to_clear;
  for (FailedCase& failed : link.failed) {
    const std::uint64_t streak =
        needs_more ? course->short_streak(*failed.cell).value_or(long_enough) : long_enough;
    if (is_replaced(link.link.pair.initiator) || is_replaced(link.link.pair.target)) {
      failed.standing = Standing::replaced;
    } else if (failed.clearing.passes >= options_.passes_to_clear && streak == long_enough) {
      failed.standing = Standing::cleared;
    } else {
      failed.issue = meet_issues(link.link, table_.cases()[failed.cell->workload]);
      if (failed.clearing.passes > 0) failed.standing = Standing::suspect;
      if (failed.issue != nullptr) failed.standing = Standing::known_issue;
    }
    if (fails_check(failed.standing) && streak < (link.streak ? link.streak->reached : long_enough))
      link.streak = {course->turns(), course->streak_needed(), streak};
  }
}

void Standings::sort_unfinished(const Cell& cell) {
  std::vector<const Row*> unfinished;
  for (const Row& row : cell.rows) {
    const Outcome outcome = row.attempt->outcome;
    const bool unplanned =
        !table_.runs()[row.run].record.plan.has_cases() && row.attempt->purpose == Purpose::planned;
    if (outcome == Outcome::error || (outcome == Outcome::skip && unplanned)) {
      unfinished.push_back(&row);
    }
  }
  if (unfinished.empty()) return;
  const std::vector<const Row*> results = order_.results_of({&cell, 1});
  const std::string& name = table_.cases()[cell.workload];
  for (const Row* row : unfinished) {
    const auto last = std::find_if(results.rbegin(), results.rend(), [&](const Row* result) {
      return makes_up_for({table_, *row}, *result);
    });
    if (last != results.rend() && order_.follows(**last, *row)) {
      excused.push_back(row);
    } else {
      meet_issues(cell.link, name);
      (is_waived(cell.link, name) ? excused : no_result).push_back(row);
    }
  }
}

// A port that was down, or a device that was missing, is outdated by any later pass of that device.
void Standings::judge_device_check(const Row& check) {
  const Outcome outcome = check.attempt->outcome;
  if (outcome == Outcome::pass || outcome == Outcome::not_applicable) return;
  const Row* const pass = last_pass_of(check.pair.initiator);
  if (is_replaced(check.pair.initiator) || (pass != nullptr && order_.follows(*pass, check)) ||
      meet_issues(check.link(), check.attempt->case_name) != nullptr) {
    excused.push_back(&check);
  } else if (outcome == Outcome::fail) {
    device_check_fails = true;
  } else {
    no_result.push_back(&check);
  }
}

bool Standings::covers(const KnownIssue& issue, Link link, const std::string& name) const {
  return issue.covers_case(name) && issue.covers(table_.device(link.pair.initiator),
                                                 table_.device(link.pair.target), !link.undirected);
}

// Returns an entry that covers it and has not expired.
const KnownIssue* Standings::meet_issues(Link link, const std::string& case_name) {
  const KnownIssue* live = nullptr;
  for (const KnownIssue& issue : options_.known_issues) {
    if (!covers(issue, link, case_name)) continue;
    issues_met.insert(&issue);
    if (options_.now <= issue.expires) live = &issue;
  }
  return live;
}

// The remedy for an error is often another --mtu or --gid-index, so any workload makes up for one.
bool Standings::makes_up_for(const TestedAs& undone, const Row& row) const {
  return !order_.is_future(row) &&
         (is_same_workload(undone, {table_, row}) || misconfigured_.contains(&undone.run)) &&
         MissedLimits{undone}.met_by({table_, row});
}

bool Standings::is_waived(Link link, const std::string& case_name) const {
  return is_replaced(link.pair.initiator) || is_replaced(link.pair.target) ||
         tracked_.contains(link) ||
         std::ranges::any_of(options_.known_issues, [&](const KnownIssue& issue) {
           return options_.now <= issue.expires && covers(issue, link, case_name);
         });
}

}  // namespace pairqual::diagnosis
