#include "matrix/history/speed_review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/sorted.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "matrix/history/measure_changes.hpp"
#include "matrix/history/steps.hpp"

namespace pairqual::diagnosis {
namespace {

using namespace trends;

constexpr std::size_t max_trends = 32;
constexpr std::size_t max_trend_points = 120;
constexpr std::size_t max_trend_marks = 40;

using SharedCause = std::vector<const MeasuredSlowdown*>;

// By run, the number of its point. In a long history, only the latest runs have one each.
std::vector<std::size_t> points_of_runs(std::size_t runs) {
  std::vector<std::size_t> points(runs);
  std::iota(points.begin(), points.end(), 0);
  if (runs <= max_trend_points) return points;
  constexpr std::size_t alone = max_trend_points / 3;
  constexpr std::size_t shared = max_trend_points - alone;
  const std::size_t old = runs - alone;
  for (std::size_t& point : points)
    point = point < old ? point * shared / old : shared + point - old;
  return points;
}

std::vector<TrendPoint> trend_points(const Measure& measure, const TrackList& tracks) {
  const std::vector<std::size_t> point_of = points_of_runs(measure.times.size());
  std::vector<std::span<const Sample>> unread = transformed(measure.speeds.tracks, &Track::samples);
  std::vector<bool> is_own(unread.size());
  for (const TrackIndex track : tracks) is_own[track] = true;
  std::vector<TrendPoint> points;
  for (std::size_t index = 0; index <= point_of.back(); ++index) {
    std::vector<double> own;
    std::vector<double> others;
    for (TrackIndex track = 0; track < unread.size(); ++track) {
      std::span<const Sample>& rest = unread[track];
      for (; !rest.empty() && point_of[rest.front().run] == index; rest = rest.subspan(1))
        (is_own[track] ? own : others).push_back(rest.front().speed);
    }
    if (own.empty()) continue;
    const auto [first, end] = std::equal_range(point_of.begin(), point_of.end(), index);
    TrendPoint& point = points.emplace_back();
    point.time = measure.times[first - point_of.begin()];
    point.runs = end - first;
    point.worst = measure.figure_of(std::ranges::min(own));
    point.median = measure.figure_of(median_of(std::move(own)).value_or(0));
    if (const auto speed = median_of(std::move(others))) point.others = measure.figure_of(*speed);
  }
  return points;
}

// Boots go first, and then the oldest. What a slowdown follows stays.
std::vector<TrendMark> fewer_marks(std::vector<TrendMark> marks,
                                   const std::vector<std::string>& followed) {
  std::size_t excess = marks.size() - std::min(marks.size(), max_trend_marks);
  for (const bool only_boots : {true, false}) {
    std::vector<TrendMark> kept;
    for (TrendMark& mark : marks) {
      const bool goes = excess > 0 && (mark.kind == MarkKind::boot || !only_boots) &&
                        !contains(followed, mark.label);
      if (goes) --excess;
      if (!goes) kept.push_back(std::move(mark));
    }
    marks = std::move(kept);
  }
  return marks;
}

Trend trend_of(const AttemptTable& table, const Measure& measure, const TrackList& tracks) {
  const auto median_figure = [&](bool latest) {
    const auto speed = [&](TrackIndex track) -> double {
      const std::span<const Sample> samples = measure.speeds.tracks[track].samples;
      return (latest ? samples.back() : samples.front()).speed;
    };
    return measure.figure_of(median_of(transformed(tracks, speed)).value_or(0));
  };
  std::vector<bool> measured(measure.times.size());
  for (const TrackIndex track : tracks) {
    for (const Sample& sample : measure.speeds.tracks[track].samples) measured[sample.run] = true;
  }
  return {.case_name = table.cases()[measure.workload],
          .workload = measure.rows.front().row->attempt->workload,
          .title = measure.title,
          .subject = "all pairs",
          .figure = measure.figure,
          .runs = static_cast<std::uint64_t>(std::ranges::count(measured, true)),
          .pairs = tracks.size(),
          .first = median_figure(false),
          .latest = median_figure(true),
          .points = trend_points(measure, tracks)};
}

MeasuredSlowdown measured_slowdown(const AttemptTable& table, const MeasureChanges& changes,
                                   const Measure& measure, SlowGroup group) {
  MeasuredSlowdown slow{.measure = &measure, .group = std::move(group)};
  const SlowGroup& own = slow.group;
  slow.first_run =
      own.gradual_since.value_or(std::ranges::min(own.step.starts, {}, &Step::Start::run).run);
  const double before = median_of(transformed(own.shifts, &Shift::before)).value_or(0);
  slow.record = {.scope = own.group.scope,
                 .since = measure.times[slow.first_run],
                 .before = measure.figure_of(before),
                 .now = measure.figure_of(before - median_depth(own.shifts)),
                 .gradual = own.gradual_since.has_value()};
  (own.others_took_them_well ? slow.unproven : slow.record.follows) =
      texts_of(own.changes, [&](ChangeId id) { return changes.label_of(id); });
  slow.marks = changes.marks_of(measure, own.group.tracks, own.devices);
  slow.figures = change_in_words(measure, before, median_depth(own.shifts));
  put_into_words(table, slow);
  return slow;
}

// Whether they began within a few runs of each other.
bool began_together(const MeasuredSlowdown& one, const MeasuredSlowdown& other) {
  const auto is_near = [](const MeasuredSlowdown& slow, Timestamp time) {
    const std::vector<Timestamp>& times = slow.measure->times;
    const std::size_t first = slow.first_run - std::min<std::size_t>(slow.first_run, fewest_runs);
    return time >= times[first] &&
           time <= times[std::min(slow.group.step.drop.settled + fewest_runs, times.size() - 1)];
  };
  return is_near(one, other.record.since) || is_near(other, one.record.since);
}

// One cause slows several cases, and each of them may show a different share of its pairs.
bool have_one_cause(const MeasuredSlowdown& one, const MeasuredSlowdown& other) {
  const std::vector<DeviceIndex>& devices = one.group.devices;
  if (one.measure == other.measure) return false;
  if (!devices.empty() && devices == other.group.devices) return true;
  const auto share_of = [](const MeasuredSlowdown& part, const MeasuredSlowdown& whole) {
    const auto pair_of = [](const MeasuredSlowdown& slow, TrackIndex track) {
      return unordered(slow.measure->speeds.tracks[track].pair);
    };
    std::set<Pair> pairs;
    for (const TrackIndex track : whole.group.group.tracks) pairs.insert(pair_of(whole, track));
    const TrackList& tracks = part.group.group.tracks;
    return 4 * std::ranges::count_if(
                   tracks, [&](TrackIndex track) { return pairs.contains(pair_of(part, track)); }) >
           3 * std::ssize(tracks);
  };
  const bool same_change = std::ranges::any_of(one.record.follows, [&](const std::string& label) {
    return contains(other.record.follows, label);
  });
  return (same_change || began_together(one, other)) &&
         (share_of(one, other) || share_of(other, one));
}

std::vector<SharedCause> causes_of(const std::vector<MeasuredSlowdown>& slowdowns) {
  std::vector<SharedCause> causes;
  for (const MeasuredSlowdown& slow : slowdowns) {
    const auto known = std::ranges::find_if(causes, [&](const SharedCause& cause) {
      return have_one_cause(*cause.front(), slow) &&
             !contains(cause, slow.measure, &MeasuredSlowdown::measure);
    });
    (known == causes.end() ? causes.emplace_back() : *known).push_back(&slow);
  }
  return causes;
}

void for_each_slow_pair(const SharedCause& cause, const auto& visit) {
  for (const MeasuredSlowdown* slow : cause) {
    for (const Shift& shift : slow->group.shifts)
      visit(*slow, shift, slow->measure->last_row(shift.track));
  }
}

// Whether known issues that have not expired cover all of it.
bool is_tracked(const AttemptTable& table, const SharedCause& cause, const HistoryOptions& options,
                Standings& standings) {
  bool tracked = true;
  for_each_slow_pair(cause, [&](const MeasuredSlowdown&, const Shift&, const Row& row) {
    bool covered = false;
    for (const KnownIssue& issue : options.known_issues) {
      if (!issue.covers(table.device(row.pair.initiator), table.device(row.pair.target),
                        row.attempt->directed) ||
          !issue.covers_case(table.cases()[row.workload])) {
        continue;
      }
      standings.issues_met.insert(&issue);
      covered = covered || options.now <= issue.expires;
    }
    tracked = tracked && covered;
  });
  return tracked;
}

// Returns whether a strict run measured one of them last.
bool mark_slow_pairs(const AttemptTable& table, const SharedCause& cause, Summary& summary) {
  bool strict = false;
  for_each_slow_pair(cause, [&](const MeasuredSlowdown& slow, const Shift& shift, const Row& row) {
    strict = strict || table.runs()[row.run].record.strict;
    if (shift.depth < least_drop / 2) return;
    PairHealth& pair = *health_of(row.link(), table, summary);
    CaseHealth& health = *health_of(*table.find_cell(row.link(), row.workload), table, summary);
    health.status = std::min(health.status, Status::degraded);
    health.slow = true;
    pair.status = std::min(pair.status, Status::degraded);
    pair.degraded.push_back(fmt::format("{} since {}",
                                        change_in_words(*slow.measure, shift.before, shift.depth),
                                        to_the_minute(slow.record.since)));
  });
  return strict;
}

void add_whole_trend(const AttemptTable& table, const MeasureChanges& changes,
                     const Measure& measure, SpeedReview& review) {
  if (review.whole_trends.size() == max_trends) {
    ++review.further_whole_trends;
    return;
  }
  TrackList all(measure.speeds.tracks.size());
  std::iota(all.begin(), all.end(), 0);
  review.whole_trends.emplace_back(trend_of(table, measure, all)).marks =
      fewer_marks(changes.marks_of(measure, all, {}), {});
}

void add_trends(const AttemptTable& table, const std::vector<SharedCause>& causes,
                SpeedReview& review, History& history) {
  const auto has_room = [&] {
    if (history.trends.size() == max_trends) ++history.trends_left_out;
    return history.trends.size() < max_trends;
  };
  std::vector<const MeasuredSlowdown*> slowdowns =
      transformed(causes, [](const SharedCause& cause) { return cause.front(); });
  for (const SharedCause& cause : causes)
    slowdowns.insert(slowdowns.end(), cause.begin() + 1, cause.end());
  for (const MeasuredSlowdown* slow : slowdowns) {
    if (!has_room()) continue;
    Trend& trend =
        history.trends.emplace_back(trend_of(table, *slow->measure, slow->group.group.tracks));
    trend.subject = slow->subject;
    trend.marks = fewer_marks(slow->marks, slow->record.follows);
    trend.slowdown = slow->record;
  }
  for (Trend& trend : review.whole_trends) {
    if (has_room()) history.trends.push_back(std::move(trend));
  }
  history.trends_left_out += review.further_whole_trends;
}

}  // namespace

SpeedReview review_speed(const AttemptTable& table, const Chronology& order, Standings& standings) {
  SpeedReview review{measures_of(table, order, standings)};
  if (review.measures.empty()) return review;
  review.traits = traits_of(table);
  MeasureChanges changes{table, standings.conditions()};
  const auto searches = static_cast<double>(std::ranges::count_if(
      review.measures, [](const Measure& one) { return one.times.size() >= 2 * fewest_runs; }));
  for (Measure& measure : review.measures) {
    measure.take_samples(table);
    measure.speeds.devices = review.traits;
    measure.speeds.changes_of = [&](TrackIndex track) { return changes.of_track(measure, track); };
    std::vector<SlowGroup> groups = find_slowdowns(measure.speeds, searches);
    measure.speeds.changes_of = nullptr;
    const auto holds_all = [&](const SlowGroup& slow) {
      return slow.group.tracks.size() == measure.speeds.tracks.size();
    };
    if (std::ranges::none_of(groups, holds_all)) add_whole_trend(table, changes, measure, review);
    if (groups.empty()) measure.drop_samples();
    for (SlowGroup& group : groups)
      review.slowdowns.push_back(measured_slowdown(table, changes, measure, std::move(group)));
  }
  std::ranges::stable_sort(review.slowdowns, std::greater{},
                           [](const MeasuredSlowdown& slow) { return slow.group.gain; });
  return review;
}

void add_speed_review(const AttemptTable& table, SpeedReview review, Standings& standings,
                      const HistoryOptions& options, Summary& summary, History& history) {
  if (review.measures.empty()) return;
  const std::vector<SharedCause> causes = causes_of(review.slowdowns);
  for (const SharedCause& cause : causes) {
    Finding finding = slowdown_finding(table, cause);
    if (is_tracked(table, cause, options, standings)) finding.excuse = "known issue";
    if (mark_slow_pairs(table, cause, summary) && finding.excuse.empty()) ++summary.failures;
    add_slowdown_finding(std::move(finding), summary.findings);
  }
  std::ranges::stable_sort(summary.findings, {}, [](const Finding& finding) {
    return std::pair{!finding.excuse.empty(), finding.severity};
  });
  summary.decide();
  add_trends(table, causes, review, history);
}

}  // namespace pairqual::diagnosis
