// Speed over time: the trends of a history, and its slowdowns as findings.
#pragma once

#include <string>
#include <vector>

#include "matrix/history/measures.hpp"
#include "matrix/history/standings.hpp"
#include "matrix/trends/slowdowns.hpp"

namespace pairqual::diagnosis {

// A slowdown in one measure. A finding may hold those of several.
struct MeasuredSlowdown {
  const Measure* measure = nullptr;
  trends::SlowGroup group;
  trends::RunNumber first_run = 0;
  std::string subject;  // "device node1/mlx5_0"
  std::string figures;  // "bw.put fell from 390 to 190 Gb/s (-51%)"
  Slowdown record;
  std::vector<std::string> unproven;  // the changes that it follows, but that others took well
  std::vector<TrendMark> marks;
};

// What a history's figures show. Only a measure with a slowdown still holds its samples.
struct SpeedReview {
  std::deque<Measure> measures;
  std::vector<trends::DeviceTraits> traits;
  std::vector<MeasuredSlowdown> slowdowns;  // the clearest first
  // Of all pairs, for each measure in which not all of them have slowed down.
  std::vector<Trend> whole_trends;
  std::size_t further_whole_trends = 0;  // more than could be shown
};

SpeedReview review_speed(const AttemptTable& table, const Chronology& order, Standings& standings);

// Adds the findings, marks their pairs as degraded, and fails the summary if a run that measured
// them last was strict. The degraded findings must have their excuses already.
void add_speed_review(const AttemptTable& table, SpeedReview review, Standings& standings,
                      const HistoryOptions& options, Summary& summary, History& history);

// "bw.put fell from 390 to 190 Gb/s (-51%)", for a speed and its drop.
std::string change_in_words(const Measure& measure, double before, double depth);
// Sets its subject, and the summary of its record.
void put_into_words(const AttemptTable& table, MeasuredSlowdown& slow);

// `cause`: slowdowns that have one cause, the clearest first.
Finding slowdown_finding(const AttemptTable& table,
                         const std::vector<const MeasuredSlowdown*>& cause);

// It takes the place of the degraded findings that tell of the same cause. But where its device or
// pair also fails, it becomes a line of that finding.
void add_slowdown_finding(Finding slowdown, std::vector<Finding>& findings);

}  // namespace pairqual::diagnosis
