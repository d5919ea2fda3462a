// The versions, events and boots that came between the runs of a measure.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "matrix/history/conditions.hpp"
#include "matrix/history/measures.hpp"

namespace pairqual::diagnosis {

class MeasureChanges {
 public:
  MeasureChanges(const AttemptTable& table, const AttemptConditions& conditions)
      : table_{table}, conditions_{conditions} {}

  // Boots are none of them, and nor is a version that was taken back.
  std::vector<trends::Change> of_track(const Measure& measure, trends::TrackIndex track);
  // "firmware 28.40", or an event's own words in quotes.
  [[nodiscard]] const std::string& label_of(trends::ChangeId id) const { return labels_[id]; }

  // What happened at the ends of the tracks, or only to `devices` if there are any. Oldest first.
  [[nodiscard]] std::vector<TrendMark> marks_of(const Measure& measure,
                                                const trends::TrackList& tracks,
                                                const std::vector<DeviceIndex>& devices) const;

 private:
  const AttemptTable& table_;
  const AttemptConditions& conditions_;
  std::map<std::string, trends::ChangeId> ids_;
  std::vector<std::string> labels_;
};

}  // namespace pairqual::diagnosis
