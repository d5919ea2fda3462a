// The rules by which a passing case is too slow or too lossy on a link.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/statistics.hpp"
#include "matrix/outcomes/attempt_table.hpp"
#include "matrix/records/pair_count.hpp"
#include "matrix/speed/degradation.hpp"
#include "matrix/topology/cards.hpp"

namespace pairqual::diagnosis {
namespace {

constexpr std::size_t max_follow_ups = 8;
// A figure under half its limit is confirmed by the fewer tries; noise could make a nearer one.
constexpr std::uint32_t tries_if_far = 3;
constexpr std::uint32_t tries_if_near = 5;
// Latency rightly differs with the number of switches on the way, so its limit is this much wider.
constexpr double latency_allowance = 2;
// Queues that are served in turn finish evenly spread, the last at twice the median's time.
constexpr double slowest_lane_factor = 4;
// The built-in case gives a lane only a few queues of 64 KiB. At a hundredth of 400 Gb/s they are
// about half a millisecond late. A software device's queues wait far longer for a processor.
constexpr Seconds least_lane_lag_on_hardware{0.0002};
constexpr Seconds least_lane_lag_on_software{0.02};

// What one metric reads from the passes of a series.
struct Figures {
  std::optional<double> planned;  // the highest
  std::optional<double> best;     // the highest of any purpose
  std::optional<double> alone;    // the median
  std::uint32_t tries = 0;        // alone
};

Figures read(const Series& series, const auto& metric) {
  Figures figures;
  std::vector<double> alone;
  for (const Row& row : series.rows) {
    const Attempt& attempt = *row.attempt;
    const auto figure = attempt.outcome == Outcome::pass ? metric(attempt) : std::nullopt;
    if (!figure) continue;
    figures.best = std::max(figures.best, figure);
    if (attempt.purpose == Purpose::planned) figures.planned = std::max(figures.planned, figure);
    if (attempt.alone) alone.push_back(*figure);
  }
  figures.tries = static_cast<std::uint32_t>(alone.size());
  figures.alone = median_of(std::move(alone));
  return figures;
}

// The series at `index`, for a loop that is about to read the ones after it too.
Series& walk_to(std::span<Series* const> like, std::size_t index) {
  if (index + prefetch_distance < like.size())
    prefetch(like[index + prefetch_distance]->rows.front());
  return *like[index];
}

std::optional<double> bandwidth(const Attempt& attempt) {
  return attempt.gbps;
}

std::optional<double> promptness(const Attempt& attempt) {
  if (!attempt.latency || attempt.latency->p50_us <= 0) return std::nullopt;
  return 1 / attempt.latency->p50_us;
}

// A usual queue's time as a fraction of the slowest one's.
std::optional<double> evenness(const Attempt& attempt, Seconds least_lag) {
  std::vector<double> times;
  for (const QueueResult& queue : attempt.extras->queues) {
    if (queue.seconds) times.push_back(queue.seconds->count());
  }
  if (times.size() <= fewest_like_pairs) return std::nullopt;
  std::ranges::sort(times);
  const double slowest = times.back();
  // One of two lanes holds about half of the queues, and then the median may be a slow one.
  const double fast = slowest_lane_factor * times[times.size() / 4];
  const double usual = std::min(fast, median_of(std::move(times)).value_or(0));
  return slowest - usual < least_lag.count() ? 1 : usual / slowest;
}

std::optional<double> retransmissions(const Attempt& attempt) {
  if (!attempt.retransmissions) return std::nullopt;
  return static_cast<double>(*attempt.retransmissions);
}

void note(Series& series, Reading reading) {
  series.reading = std::min(series.reading, reading);
}

void degrade(Series& series, const std::string& why) {
  note(series, Reading::degraded);
  series.reasons.push_back(series.rows.front().attempt->case_name + ": " + why);
}

// One try clears most slow results, so the others are asked for only afterwards.
void unconfirmed(Series& series, const Figures& figures, double of_limit) {
  note(series, Reading::unconfirmed);
  series.of_limit = std::min(series.of_limit, of_limit);
  const std::uint32_t next = figures.tries < tries_if_far ? tries_if_far : tries_if_near;
  series.wanted_alone = std::max(series.wanted_alone, figures.tries == 0 ? 1 : next);
}

// Returns whether even its best figure stayed under the limit, over enough tries alone.
bool stays_under(Series& series, const Figures& figures, double limit) {
  const double best = figures.best.value_or(limit);
  if (best >= limit) {
    note(series, Reading::fine);
    return false;
  }
  if (figures.tries >= (best < limit / 2 ? tries_if_far : tries_if_near)) return true;
  unconfirmed(series, figures, best / limit);
  return false;
}

// Compares series with the median of their like. Pairs that run at once slow each other by unequal
// amounts, so the planned figures only pick what to retest, and the verdict compares alone with
// alone.
class MedianRule {
 public:
  using Wording = std::string (*)(double best, double median, const std::string& pairs);

  MedianRule(std::span<Series* const> like, const auto& metric, double fraction)
      : fraction_{fraction} {
    std::vector<double> planned;
    members_.reserve(like.size());
    for (std::size_t index = 0; index < like.size(); ++index) {
      const Figures figures = read(walk_to(like, index), metric);
      if (figures.best) members_.push_back({like[index], figures});
      if (figures.planned) planned.push_back(*figures.planned);
    }
    if (planned.size() <= fewest_like_pairs) members_.clear();
    screen_ = fraction * median_of(std::move(planned)).value_or(0);
    // Equals keep the order of the series, without the memory that a stable sort would take.
    std::ranges::sort(members_, [](const Member& left, const Member& right) {
      if (left.figures.planned == right.figures.planned) return left.series < right.series;
      return left.figures.planned > right.figures.planned;
    });
    // The slow ones are what gets retested, so they would drag a median of all retests down.
    std::vector<double> alone;
    for (Member& member : members_) {
      member.baseline = member.figures.planned >= screen_ || baselines_ < fewest_like_pairs;
      if (!member.baseline) break;
      ++baselines_;
      if (member.figures.alone) alone.push_back(*member.figures.alone);
    }
    measured_alone_ = alone.size();
    median_alone_ = median_of(std::move(alone)).value_or(0);
  }

  void apply(Wording wording) {
    std::uint32_t baseline_tries = 0;
    std::size_t baseline_pairs = fewest_like_pairs;
    for (const Member& member : members_) {
      if (!judge(member, wording) || !member.series->can_retest()) continue;
      // Fresh baselines go with each set of retests, in case the whole system's speed drifts.
      baseline_tries = std::max(baseline_tries, (member.series->wanted_alone + 1) / 2);
      if (member.baseline) baseline_pairs = fewest_like_pairs + 1;
    }
    for (const Member& member : std::span{members_}.first(baselines_)) {
      if (baseline_tries == 0 || baseline_pairs == 0) break;
      if (!member.series->can_retest()) continue;
      --baseline_pairs;
      member.series->wanted_as_baseline =
          std::max(member.series->wanted_as_baseline, baseline_tries);
    }
  }

 private:
  struct Member {
    Series* series = nullptr;
    Figures figures;
    bool baseline = false;
  };

  // Returns whether it needs a retest.
  bool judge(const Member& member, Wording wording) const {
    Series& series = *member.series;
    const Figures& figures = member.figures;
    const double best = figures.best.value_or(0);
    const bool picked = figures.planned.value_or(best) < screen_;
    const std::size_t others = measured_alone_ - (member.baseline && figures.alone ? 1 : 0);
    const double limit = fraction_ * median_alone_;
    if (others < fewest_like_pairs) {
      const bool doubtful = picked || (measured_alone_ >= fewest_like_pairs && best < limit);
      if (doubtful) unconfirmed(series, {}, best / std::max(screen_, limit));
      note(series, Reading::fine);
      return doubtful;
    }
    if (best < limit && !picked && figures.tries == 0) {
      note(series, Reading::unclear);
      return false;
    }
    if (!stays_under(series, figures, limit)) return best < limit;
    degrade(series,
            wording(best, median_alone_,
                    count_pairs(others, series.rows.front().attempt->directed, "similar ")));
    return false;
  }

  double fraction_;
  double screen_ = 0;
  std::vector<Member> members_;  // the fastest first, which puts the baselines first
  std::size_t baselines_ = 0;
  std::size_t measured_alone_ = 0;
  double median_alone_ = 0;
};

std::string bandwidth_wording(double best, double median, const std::string& pairs) {
  return fmt::format("{:.3g} Gb/s at best, {} of the {:.3g} Gb/s median of {}", best,
                     format_percent(best / median), median, pairs);
}

std::string latency_wording(double best, double median, const std::string& pairs) {
  return fmt::format("latency {:.1f} us at best, compared with the {:.1f} us median of {}",
                     1 / best, 1 / median, pairs);
}

void judge_link_rate(Series& series, const Ceiling& ceiling, double fraction) {
  const Figures figures = read(series, bandwidth);
  if (!figures.best || !stays_under(series, figures, fraction * ceiling.gbps)) return;
  degrade(series,
          fmt::format("{:.3g} Gb/s at best, {} of the {:.0f} Gb/s that {} allows", *figures.best,
                      format_percent(*figures.best / ceiling.gbps), ceiling.gbps, ceiling.link));
}

void judge_lanes(Series& series, bool software) {
  const Figures figures = read(series, [software](const Attempt& attempt) {
    return evenness(attempt, software ? least_lane_lag_on_software : least_lane_lag_on_hardware);
  });
  if (!figures.best || !stays_under(series, figures, 1 / slowest_lane_factor)) return;
  degrade(series,
          fmt::format("its slowest queue pair took at least {:.0f} times as long as the "
                      "fast ones; one slow lane of a bond or multipath route can cause this",
                      1 / std::max(*figures.best, 1e-6)));
}

// A few retries are normal, and a long transfer has room for more of them.
double retransmission_floor(const Attempt& attempt) {
  constexpr std::uint64_t few = 10;
  return static_cast<double>(attempt.gbps ? few : std::max(few, attempt.bytes / 4_MiB));
}

// Gives whether there were enough counts to judge by.
bool judge_retransmissions(std::span<Series* const> like, std::size_t lossless) {
  std::vector<double> counts(lossless);
  for (std::size_t index = 0; index < like.size(); ++index) {
    const auto count = read(walk_to(like, index), retransmissions).planned;
    if (count) counts.push_back(*count);
  }
  if (counts.size() < 2) return false;
  // The lower median, so that of two directions the clean one is the measure.
  const auto middle = counts.begin() + (std::ssize(counts) - 1) / 2;
  std::ranges::nth_element(counts, middle);
  const double usual = *middle;
  for (std::size_t index = 0; index < like.size(); ++index) {
    Series* const series = &walk_to(like, index);
    const Figures figures = read(*series, retransmissions);
    if (!figures.best) continue;
    const double limit = retransmission_floor(*series->rows.front().attempt) + 5 * usual;
    const double count = figures.alone.value_or(*figures.best);
    if (count < limit) {
      note(*series, count < limit / 3 ? Reading::fine : Reading::unclear);
    } else if (figures.tries >= tries_if_far) {
      degrade(
          *series,
          fmt::format("{:.0f} retransmissions per attempt, compared with {:.0f} on similar pairs",
                      count, usual));
    } else {
      series->only_lossy = series->reading > Reading::unconfirmed;
      unconfirmed(*series, figures, limit / count);
    }
  }
  return true;
}

}  // namespace

std::size_t Series::follow_ups() const {
  return std::ranges::count_if(
      rows, [](const Row& row) { return row.attempt->purpose != Purpose::planned; });
}

bool Series::can_retest() const {
  const auto in_vain = [](const Row& row) {
    return row.attempt->purpose != Purpose::planned && row.attempt->outcome != Outcome::pass;
  };
  return follow_ups() < max_follow_ups && std::ranges::none_of(rows, in_vain);
}

std::uint32_t Series::times_alone() const {
  return static_cast<std::uint32_t>(std::ranges::count_if(rows, [](const Row& row) {
    return row.attempt->alone && row.attempt->outcome == Outcome::pass;
  }));
}

std::optional<double> Series::planned_speed() const {
  const std::optional<double> gbps = read(*this, bandwidth).planned;
  return gbps ? gbps : read(*this, promptness).planned;
}

// The other's planned figure was taken beside other traffic, so it is no more than a retest can
// get. If the other is slower when it runs again, the value is not the cause.
void judge_variant(Series& series, const Series& faster, const DegradationLimits& limits) {
  const bool timed = read(series, bandwidth).best.has_value();
  const auto metric = timed ? bandwidth : promptness;
  const Figures figures = read(series, metric);
  const auto later = read(faster, [&](const Attempt& attempt) {
                       return attempt.purpose == Purpose::planned ? std::nullopt : metric(attempt);
                     }).best;
  const double planned = read(faster, metric).planned.value_or(0);
  const double other = std::min(planned, later.value_or(planned));
  const double limit = other * limits.of_median / (timed ? 1 : latency_allowance);
  if (figures.best < limit) series.faster_variant = &faster;
  if (!stays_under(series, figures, limit)) return;
  const std::string& values = faster.rows.front().attempt->variant.text();
  const double best = figures.best.value();
  degrade(series, timed ? fmt::format("{:.3g} Gb/s at best, {:.0f}% of the {:.3g} Gb/s with {}",
                                      best, 100 * best / other, other, values)
                        : fmt::format("latency {:.1f} us at best, compared with {:.1f} us with {}",
                                      1 / best, 1 / other, values));
}

bool judge_like_series(std::span<Series* const> like, std::size_t lossless, const PairLimits& ports,
                       std::span<const Ceiling* const> ceilings, const RunRecord& run) {
  const DegradationLimits& limits = run.degradation;
  const auto sure_bandwidth = [&](const Attempt& attempt) {
    return attempt.gbps ? std::optional{ports.without_luck(*attempt.gbps)} : std::nullopt;
  };
  MedianRule{like, sure_bandwidth, limits.of_median}.apply(bandwidth_wording);
  MedianRule{like, promptness, limits.of_median / latency_allowance}.apply(latency_wording);
  for (std::size_t index = 0; index < like.size(); ++index) {
    Series& series = walk_to(like, index);
    if (ceilings[index] != nullptr) judge_link_rate(series, *ceilings[index], limits.of_link);
    // A card's streams share one link, and it need not serve them fairly.
    if (!copies_between_cards(run)) judge_lanes(series, ports.software);
  }
  return judge_retransmissions(like, lossless);
}

}  // namespace pairqual::diagnosis
