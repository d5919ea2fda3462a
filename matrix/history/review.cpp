#include "matrix/history/review.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/free_memory.hpp"
#include "base/text.hpp"
#include "matrix/findings/device_health.hpp"
#include "matrix/history/speed_review.hpp"
#include "matrix/history/steps.hpp"
#include "matrix/outcomes/alike_runs.hpp"
#include "matrix/outcomes/plan_coverage.hpp"
#include "matrix/topology/name_patterns.hpp"

namespace pairqual {
namespace {

using namespace diagnosis;

constexpr std::size_t max_stories = 200;
constexpr std::size_t max_stale_listed = 100;

// Sets each failed link's `regression`, and tells the worst `stories` of them.
std::vector<Regression> explain_failures(const AttemptTable& table, const Chronology& order,
                                         Standings& standings, const HistoryOptions& options,
                                         std::size_t stories) {
  std::set<CaseIndex> failed_cases;
  for (const LinkStanding& link : standings.links) {
    for (const FailedCase& failed : link.failed) failed_cases.insert(failed.cell->workload);
  }
  if (failed_cases.empty()) return {};
  const AttemptConditions& conditions = standings.conditions();
  const VersionEvidence versions{table, order, conditions, failed_cases};
  for (LinkStanding& link : standings.links) {
    PairHistory& pair = link.pair;
    pair.regression = std::ranges::all_of(link.failed, [&](const FailedCase& failed) {
      const bool bygone = failed.standing >= Standing::cleared && failed.standing > pair.standing;
      return bygone || versions.is_regression(*failed.cell);
    });
    if (stories > 0) {
      --stories;
      const Course course = standings.course_of(link.cells);
      pair.story = pair_particulars(table, link);
      tell_turning_points(pair, course, order, conditions);
      if (std::string verdict = versions.verdict_on(course.results); !verdict.empty()) {
        pair.story.push_back(std::move(verdict));
      }
    }
    pair.headline = pair_headline(table, link, options.passes_to_clear);
  }
  return versions.regressions();
}

void count_attempts(const AttemptTable& table, History& history) {
  const auto count = [&](const Row& row) {
    history.attempts += row.attempt->weight;
    const std::optional<Timestamp> time = row.attempt->time;
    if (time && (!history.first || time < history.first)) history.first = time;
    history.last = std::max(history.last, time);
  };
  std::ranges::for_each(table.rows(), count);
  std::ranges::for_each(table.device_checks(), count);
}

Summary summary_with_history(const AttemptTable& table, HistorySelection& selection,
                             const HistoryOptions& options) {
  const Chronology order{table, options.now};
  Standings standings{table, order, selection.replaced, options};
  HistoryGaps gaps = find_history_gaps(table, order, standings);

  History history{.runs = count_runs(selection.runs), .passes_to_clear = options.passes_to_clear};
  count_attempts(table, history);
  history.regressions = explain_failures(table, order, standings, options, max_stories);
  history.coverage = history_coverage(table, selection.replaced, options, max_stale_listed);
  // Its samples are large tables, and the steps before and after it take many small pieces.
  give_back_free_memory();
  SpeedReview speed = review_speed(table, order, standings);
  give_back_free_memory();
  // Last, since the rows of its pairs leave little room for anything else.
  Summary summary = summary_of_now(table, order, standings, gaps, options.passes_to_clear);
  judge_degraded_pairs(summary, table, order, standings, options.passes_to_clear);
  add_speed_review(table, std::move(speed), standings, options, summary, history);
  history.clean_pairs = std::move(standings.clean);
  history.pairs.reserve(standings.links.size());
  for (LinkStanding& link : standings.links) history.pairs.push_back(std::move(link.pair));
  for (const KnownIssue& issue : options.known_issues) {
    history.known_issues.push_back(
        known_issue_sentence(issue, standings.issues_met.contains(&issue),
                             issue.is_about_any_of(table.hosts()), options.now));
  }
  history.gaps = std::move(gaps.sentences);
  history.summary = history_headline(history);
  summary.history = std::move(history);
  const auto has_gap = [&](Pair pair) {
    const Link undirected{unordered(pair), true};
    return gaps.links[0].contains(pair) ||
           (gaps.links[1].contains(undirected.pair) && !table.cells_of(undirected).empty());
  };
  count_plan(table, has_gap, summary);
  add_device_health(table, selection.replaced, summary);
  return summary;
}

void note_events_of_no_host(const AttemptTable& table, std::span<const HostEvent> events,
                            Summary& summary) {
  std::set<std::string> lists;
  for (const HostEvent& event : events) lists.insert(event.hosts);
  std::erase_if(lists, [&](const std::string& list) {
    return list == "*" || std::ranges::any_of(table.hosts(), [&](const std::string& host) {
             return host_matches(list, host);
           });
  });
  if (!lists.empty())
    summary.notes.push_back("--events names hosts that no result has: " +
                            short_list(std::vector(lists.begin(), lists.end())));
}

// The runs become strict too, so that every format tells of the rule that was applied.
void fail_on_warnings(HistorySelection& selection, Summary& summary) {
  for (StoredRun& run : selection.runs) run.record.strict = true;
  summary.failures += std::ranges::count_if(summary.findings, [](const Finding& finding) {
    return finding.severity == Severity::degraded && finding.excuse.empty();
  });
  summary.decide();
}

void note_unlisted_peers(const AttemptTable& table, const HistoryFilter& filter, Summary& summary) {
  const auto is_listed = [&](const std::string& device) { return filter.lists(device); };
  if (filter.failing.empty() || std::ranges::all_of(table.devices(), is_listed)) return;
  summary.notes.push_back(
      "pairs with devices outside --devices are shown too, because a finding names " +
      short_list(std::vector(filter.failing.begin(), filter.failing.end())));
}

// The question was about these devices, so a pair of them with no result leaves it open.
void require_all_pairs(const AttemptTable& table, const HistorySelection& selection,
                       const HistoryOptions& options, Summary& summary) {
  for (const DeviceName& pattern : options.filter.devices) {
    const auto is_it = [&](const std::string& device) {
      return !selection.replaced.contains(device) && stands_for(pattern, device);
    };
    const auto was_tested = [&](const PairHealth& pair) {
      return pair.passed + pair.failed > 0 && (is_it(pair.initiator) || is_it(pair.target));
    };
    if (std::ranges::none_of(summary.pairs, was_tested))
      summary.incomplete_reasons.push_back(pattern.full() +
                                           " has no result with the other devices of --devices");
  }
  const HistoryCoverage coverage = history_coverage(table, selection.replaced, options, 1);
  if (coverage.never_tested > 0) {
    const StalePair& pair = coverage.stalest.front();
    summary.incomplete_reasons.push_back(fmt::format(
        "{} of --devices never tested, such as {} {} {}", count_of(coverage.never_tested, "pair"),
        pair.initiator, pair.directed ? "->" : "<->", pair.target));
  }
  summary.decide();
}

}  // namespace

Summary review_history(HistorySelection& selection, const HistoryOptions& options) {
  const AttemptTable table{selection.runs};
  const bool lone_run = selection.runs.size() == 1 && !selection.runs[0].record.is_imported();
  const bool has_history =
      !lone_run || !options.known_issues.empty() || !selection.replaced.empty();
  Summary summary =
      has_history ? summary_with_history(table, selection, options) : summarize(table);
  if (options.strict) fail_on_warnings(selection, summary);
  summary.notes.insert(summary.notes.end(), selection.notes.begin(), selection.notes.end());
  note_events_of_no_host(table, options.events, summary);
  if (!options.filter.devices.empty()) {
    note_unlisted_peers(table, options.filter, summary);
    require_all_pairs(table, selection, options, summary);
  }
  return summary;
}

std::vector<PairHistory> bad_pairs(const HistorySelection& selection,
                                   const HistoryOptions& options) {
  const AttemptTable table{selection.runs};
  const Chronology order{table, options.now};
  Standings standings{table, order, selection.replaced, options};
  explain_failures(table, order, standings, options, 0);
  std::vector<PairHistory> bad;
  for (LinkStanding& link : standings.links) {
    if (link.pair.standing <= Standing::known_issue && !link.pair.regression) {
      bad.push_back(std::move(link.pair));
    }
  }
  return bad;
}

std::vector<StalePair> stale_pairs(const HistorySelection& selection,
                                   const HistoryOptions& options) {
  return history_coverage(AttemptTable{selection.runs}, selection.replaced, options, SIZE_MAX)
      .stalest;
}

}  // namespace pairqual
