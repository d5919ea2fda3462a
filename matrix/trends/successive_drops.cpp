#include "matrix/trends/successive_drops.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/sorted.hpp"

namespace pairqual::trends {
namespace {

constexpr std::size_t most_periods = 8;

RunNumber first_start(const SlowGroup& slow) {
  return std::ranges::min(slow.step.starts, {}, &Step::Start::run).run;
}

RunNumber last_start(const SlowGroup& slow) {
  return std::ranges::max(slow.step.starts, {}, &Step::Start::run).run;
}

std::size_t common_tracks(const SlowGroup& one, const SlowGroup& other) {
  return std::ranges::count_if(one.group.tracks, [&](TrackIndex track) {
    return std::ranges::binary_search(other.group.tracks, track);
  });
}

bool lies_within(const SlowGroup& part, const SlowGroup& whole) {
  return 4 * common_tracks(part, whole) > 3 * part.group.tracks.size();
}

bool have_the_same_pairs(const SlowGroup& one, const SlowGroup& other) {
  return lies_within(one, other) && lies_within(other, one);
}

class Succession {
 public:
  Succession(const SpeedTable& table, double searches, std::vector<SlowGroup>& found)
      : table_{table}, searches_{searches}, found_{found} {}

  void look_after(std::size_t index) {
    const SlowGroup slow = found_[index];
    if (is_one_place(slow.group.scope) && slow.step.drop.settled <= last_start(slow)) return;
    for (const SlowGroup& later : drops_between(last_start(slow), table_.runs)) {
      if (later.gradual_since || is_known(later)) continue;
      if (have_the_same_pairs(later, slow)) {
        split(index, later);
      } else if (has_a_cause_of_its_own(later, slow)) {
        found_.push_back(later);
      }
    }
  }

  void look_before(std::size_t index) {
    const SlowGroup slow = found_[index];
    if (slow.gradual_since) return;
    for (const SlowGroup& earlier : drops_between(0, first_start(slow))) {
      if (is_known(earlier) || !lies_within(earlier, slow) || !still_stands(earlier, slow))
        continue;
      // Otherwise the later drop's own figures hold this one too.
      const bool apart = slow.step.drop.from + fewest_runs > last_start(earlier);
      if (have_the_same_pairs(earlier, slow) ? apart : has_a_cause_of_its_own(earlier, slow))
        found_.push_back(earlier);
    }
  }

 private:
  const std::vector<SlowGroup>& drops_between(RunNumber from, RunNumber until) {
    const auto [period, is_new] = periods_.try_emplace({from, until});
    if (is_new && until >= from + 2 * fewest_runs && searched_++ < most_periods) {
      SpeedTable part = table_;
      part.runs = until;
      for (Track& track : part.tracks) track.samples = samples_between(track, from, until);
      period->second = find_latest_drops(part, searches_);
    }
    return period->second;
  }

  [[nodiscard]] bool is_known(const SlowGroup& slow) const {
    return std::ranges::any_of(found_, [&](const SlowGroup& other) {
      return (began_together(slow, other) || share_a_change(slow, other)) &&
             common_tracks(slow, other) > 0;
    });
  }

  // The parts of a drift can look like drops, so beside one only a single place counts.
  [[nodiscard]] bool has_a_cause_of_its_own(const SlowGroup& part, const SlowGroup& whole) const {
    const auto tells_of_it = [&](const SlowGroup& other) {
      return is_one_place(other.group.scope) && lies_within(part, other);
    };
    return (is_one_place(part.group.scope) || (!part.devices.empty() && !whole.gradual_since)) &&
           lies_within(part, whole) && std::ranges::none_of(found_, tells_of_it);
  }

  // Whether its pairs are lower today than the later drop alone would make them.
  [[nodiscard]] bool still_stands(const SlowGroup& earlier, const SlowGroup& later) const {
    Step until_now = earlier.step;
    until_now.drop.settled = std::max(later.step.drop.settled, last_start(later));
    return median_depth(shifts_of(table_, until_now)) >= median_depth(later.shifts) + least_drop;
  }

  // Two steps can pass for one, or for a drift. But so can a drift for two steps, unless each
  // follows a change.
  void split(std::size_t index, const SlowGroup& later) {
    const auto is_explained = [&](const SlowGroup& step) {
      return !found_[index].gradual_since || (!step.changes.empty() && !step.others_took_them_well);
    };
    if (!is_explained(later)) return;
    for (const SlowGroup& earlier : drops_between(0, first_start(later))) {
      if (earlier.gradual_since || !is_explained(earlier) || !have_the_same_pairs(earlier, later))
        continue;
      found_[index] = earlier;
      found_.push_back(later);
      return;
    }
  }

  const SpeedTable& table_;
  double searches_;
  std::vector<SlowGroup>& found_;
  std::map<std::pair<RunNumber, RunNumber>, std::vector<SlowGroup>> periods_;
  std::size_t searched_ = 0;
};

}  // namespace

void add_successive_drops(const SpeedTable& table, double searches, std::vector<SlowGroup>& found) {
  Succession succession{table, searches, found};
  const std::size_t of_the_whole = found.size();
  for (std::size_t index = 0; index < found.size() && found.size() < most_slowdowns; ++index) {
    if (index < of_the_whole) succession.look_after(index);
    succession.look_before(index);
  }
  found.resize(std::min(found.size(), most_slowdowns));
}

}  // namespace pairqual::trends
