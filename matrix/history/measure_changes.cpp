#include "matrix/history/measure_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace pairqual::diagnosis {
namespace {

using trends::RunNumber;

struct EndChange {
  const KnownFact* before = nullptr;
  const KnownFact* after = nullptr;
  bool of_device = false;

  [[nodiscard]] MarkKind kind() const {
    if (is_reboot({.what = after->what})) return MarkKind::boot;
    return is_other_event(after->what) ? MarkKind::event : MarkKind::version;
  }
  [[nodiscard]] std::string label() const {
    if (kind() == MarkKind::boot) return "reboot";
    if (kind() == MarkKind::event) return fmt::format("\"{}\"", after->value);
    return after->what + " " + after->value;
  }
};

// Follows one device through its attempts. A fact that an attempt does not know keeps its value.
class EndWatcher {
 public:
  explicit EndWatcher(const AttemptConditions& conditions) : conditions_{conditions} {}

  std::vector<EndChange> see(const Row& row, End end) {
    const AttemptConditions::EndStamp stamp = conditions_.stamp_of(row, end);
    std::vector<EndChange> changes;
    const auto read = [&](std::uint32_t AttemptConditions::EndStamp::*part, Source source) {
      if (stamp.*part == last_.*part) return;
      for (const FactIndex index : conditions_.facts_in(stamp.*part))
        note(conditions_.fact(index), source, changes);
    };
    read(&AttemptConditions::EndStamp::boot, Source::host);
    read(&AttemptConditions::EndStamp::host, Source::host);
    read(&AttemptConditions::EndStamp::device, Source::device);
    read(&AttemptConditions::EndStamp::event_versions, Source::event);
    read(&AttemptConditions::EndStamp::other_events, Source::event);
    last_ = stamp;
    return changes;
  }

 private:
  enum class Source : std::uint8_t { host, device, event };

  void note(const KnownFact& fact, Source source, std::vector<EndChange>& changes) {
    if (source == Source::event && known_.contains({fact.what, Source::host})) return;
    const KnownFact*& known = known_[{fact.what, source}];
    if (known != nullptr && known != &fact)
      changes.push_back({known, &fact, source == Source::device});
    known = &fact;
  }

  const AttemptConditions& conditions_;
  AttemptConditions::EndStamp last_;
  std::map<std::pair<std::string_view, Source>, const KnownFact*> known_;
};

struct Sighting {
  RunNumber run = 0;
  std::string_view subject;
  EndChange change;
};

// A version that reaches one device after another is one mark. Boots are one only within a run.
std::vector<TrendMark> join_sightings(std::vector<Sighting> sightings,
                                      const std::vector<Timestamp>& times) {
  struct Open {
    std::size_t mark = 0;
    std::map<std::string_view, RunNumber> subjects;
  };
  std::ranges::stable_sort(sightings, {}, &Sighting::run);
  std::vector<TrendMark> marks;
  std::vector<std::vector<std::string>> subjects;
  std::map<std::string, Open> open;
  for (const Sighting& seen : sightings) {
    const EndChange& change = seen.change;
    const Timestamp time = times[seen.run];
    const std::string label = change.label();
    Open& own = open[label];
    const auto earlier = own.subjects.find(seen.subject);
    if (earlier != own.subjects.end() && earlier->second == seen.run) continue;
    if (own.subjects.empty() || earlier != own.subjects.end() ||
        (change.kind() == MarkKind::boot && marks[own.mark].time != time)) {
      own = {marks.size()};
      const std::string text = change.kind() != MarkKind::version
                                   ? label
                                   : fmt::format("{} {} -> {}", change.after->what,
                                                 change.before->value, change.after->value);
      marks.push_back({.kind = change.kind(), .time = time, .label = label, .text = text});
      subjects.emplace_back();
    }
    own.subjects[seen.subject] = seen.run;
    if (time != marks[own.mark].time) marks[own.mark].until = time;
    if (!seen.subject.empty()) subjects[own.mark].emplace_back(seen.subject);
  }
  for (std::size_t index = 0; index < marks.size(); ++index) {
    if (subjects[index].empty()) continue;
    marks[index].text += marks[index].kind == MarkKind::boot ? " of " : " on ";
    marks[index].text += list_in_words(subjects[index], 2);
  }
  return marks;
}

}  // namespace

std::vector<trends::Change> MeasureChanges::of_track(const Measure& measure,
                                                     trends::TrackIndex track) {
  std::vector<trends::Change> changes;
  for (const End end : both_ends) {
    const DeviceIndex device = measure.speeds.tracks[track].pair[end];
    EndWatcher watcher{conditions_};
    std::vector<std::pair<RunNumber, EndChange>> own;
    for (const trends::Sample& sample : measure.speeds.tracks[track].samples) {
      const Row& row = measure.row_of(sample);
      for (const EndChange& change : watcher.see(row, row.pair[end] == device ? end : other(end))) {
        if (change.kind() == MarkKind::boot) continue;
        std::erase_if(own, [&](const auto& old) { return old.second.before == change.after; });
        own.emplace_back(sample.run, change);
      }
    }
    for (const auto& [run, change] : own) {
      const auto [id, is_new] = ids_.try_emplace(change.label(), labels_.size());
      if (is_new) labels_.push_back(id->first);
      changes.push_back({id->second, end, run});
    }
  }
  return changes;
}

std::vector<TrendMark> MeasureChanges::marks_of(const Measure& measure,
                                                const trends::TrackList& tracks,
                                                const std::vector<DeviceIndex>& devices) const {
  std::map<DeviceIndex, std::vector<const Row*>> rows;  // one of each run
  for (const trends::TrackIndex index : tracks) {
    const trends::Track& track = measure.speeds.tracks[index];
    for (const End end : both_ends) {
      if (!devices.empty() && !std::ranges::binary_search(devices, track.pair[end])) continue;
      std::vector<const Row*>& own = rows[track.pair[end]];
      own.resize(measure.times.size());
      for (const trends::Sample& sample : track.samples) own[sample.run] = &measure.row_of(sample);
    }
  }
  std::vector<Sighting> sightings;
  for (const auto& [device, own] : rows) {
    EndWatcher watcher{conditions_};
    const std::string& host = table_.hosts()[table_.host_of(device)];
    for (RunNumber run = 0; run < own.size(); ++run) {
      if (own[run] == nullptr) continue;
      const End end = own[run]->pair.initiator == device ? End::initiator : End::target;
      for (const EndChange& change : watcher.see(*own[run], end))
        sightings.push_back({run, change.of_device ? table_.device(device) : host, change});
    }
  }
  return join_sightings(std::move(sightings), measure.times);
}

}  // namespace pairqual::diagnosis
