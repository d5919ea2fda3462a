#include "matrix/trends/step_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/sorted.hpp"
#include "base/statistics.hpp"

namespace pairqual::trends {
namespace {

std::optional<double> median_speed(std::span<const Sample> samples) {
  return median_of(transformed(samples, [](const Sample& one) -> double { return one.speed; }));
}

}  // namespace

std::span<const Sample> samples_between(const Track& track, RunNumber from, RunNumber until) {
  const auto first = std::ranges::lower_bound(track.samples, from, {}, &Sample::run);
  return {first, std::ranges::lower_bound(first, track.samples.end(), until, {}, &Sample::run)};
}

Step Step::at_once(const TrackList& tracks, const Drop& drop) {
  return {transformed(tracks, [&](TrackIndex track) { return Start{track, drop.onset}; }), drop};
}

std::vector<Shift> shifts_of(const SpeedTable& table, const Step& step) {
  std::vector<Shift> shifts;
  for (const Step::Start& start : step.starts) {
    const Track& track = table.tracks[start.track];
    const auto before =
        median_speed(samples_between(track, step.drop.from, std::min(step.drop.until, start.run)));
    const auto now =
        median_speed(samples_between(track, std::max(step.drop.settled, start.run), table.runs));
    if (before && now) shifts.push_back({start.track, *before, *before - *now});
  }
  return shifts;
}

double mean_depth(const std::vector<Shift>& shifts) {
  double mean = 0;
  for (const Shift& shift : shifts) mean += shift.depth / static_cast<double>(shifts.size());
  return mean;
}

double median_depth(const std::vector<Shift>& shifts) {
  return median_of(transformed(shifts, &Shift::depth)).value_or(0);
}

StepFit::StepFit(const SpeedTable& table, const TrackList& tracks)
    : table_{table}, levels_(table.tracks.size()), runs_(table.runs), sums_(table.runs) {
  for (const TrackIndex track : tracks) {
    const std::span<const Sample> samples = table.tracks[track].samples;
    double total = 0;
    for (const Sample& sample : samples) total += sample.speed;
    levels_[track] = static_cast<float>(total / static_cast<double>(samples.size()));
    for (const Sample& sample : samples) {
      runs_[sample.run].total += sample.speed - levels_[track];
      ++runs_[sample.run].count;
    }
  }
  measure_noise(tracks);
}

// From the differences between neighbouring runs, so that a step does not count as noise.
void StepFit::measure_noise(const TrackList& tracks) {
  constexpr std::size_t most_tracks = 500;
  constexpr std::size_t most_differences = 50'000;
  constexpr double least_own_noise = 0.005;
  const std::size_t stride = 1 + tracks.size() / most_tracks;
  std::size_t samples = 0;
  for (std::size_t index = 0; index < tracks.size(); index += stride)
    samples += table_.tracks[tracks[index]].samples.size();
  const std::size_t one_in = 1 + samples / most_differences;
  std::size_t differences = 0;
  std::vector<float> own;
  own.reserve(1 + samples / one_in);
  for (std::size_t index = 0; index < tracks.size(); index += stride) {
    std::optional<double> last;
    for (const Sample& sample : table_.tracks[tracks[index]].samples) {
      const Sum& run = runs_[sample.run];
      if (run.count < 2) continue;
      const double apart = (sample.speed - levels_[tracks[index]] - run.mean()) *
                           std::sqrt(run.count / (run.count - 1.0));
      if (last && differences++ % one_in == 0) own.push_back(static_cast<float>(apart - *last));
      last = apart;
    }
  }
  std::vector<float> shared;
  std::optional<double> last;
  double own_share = 0;  // of a pair's own variance, in that of a run's mean
  for (const Sum& run : runs_) {
    if (run.count == 0) continue;
    if (last) shared.push_back(static_cast<float>(run.mean() - *last));
    last = run.mean();
    own_share += 1.0 / run.count;
  }
  const auto count = static_cast<double>(shared.size());
  const double of_means = std::pow(noise_of_differences(std::move(shared)), 2);
  own_variance_ = own.empty() ? of_means : std::pow(noise_of_differences(std::move(own)), 2);
  own_variance_ = std::max(own_variance_, least_own_noise * least_own_noise);
  const double seen = std::max(of_means - own_variance_ * own_share / (count + 1), 0.0);
  shared_variance_ = (assumed_noise_weight * assumed_noise * assumed_noise + count * seen) /
                     (assumed_noise_weight + count);
}

void StepFit::add_to_run(RunNumber run, double value) {
  if (sums_[run].count++ == 0) summed_.push_back(run);
  sums_[run].total += value;
}

Points StepFit::series_of(const TrackList& tracks) {
  for (const TrackIndex track : tracks) {
    for (const Sample& sample : table_.tracks[track].samples)
      add_to_run(sample.run, sample.speed - levels_[track]);
  }
  if (!std::ranges::is_sorted(summed_)) std::ranges::sort(summed_);
  Points points;
  points.reserve(summed_.size());
  for (const RunNumber run : summed_) {
    const Sum own = std::exchange(sums_[run], {});
    const double others = runs_[run].count - own.count;
    // What each other pair's figure says of the shared noise.
    const double share = shared_variance_ / (own_variance_ + others * shared_variance_);
    const double shared = others > 0 ? share * (runs_[run].total - own.total) : 0;
    points.push_back({run, static_cast<float>(own.mean() - shared),
                      static_cast<float>(std::sqrt(own_variance_ * (1.0 / own.count + share)))});
  }
  summed_.clear();
  return points;
}

// Generalised least squares, with a fixed effect for each pair and a random one for each run.
double StepFit::gain_of(const Step& step) {
  double product = 0;
  double square = 0;
  for (const Step::Start& start : step.starts) {
    const auto samples = samples_between(table_.tracks[start.track], step.drop.from, table_.runs);
    const auto part = [&](const Sample& sample) {
      return std::clamp((sample.run + 1.0 - start.run) / step.ramp, 0.0, 1.0);
    };
    double mean = 0;
    for (const Sample& sample : samples) mean += part(sample) / static_cast<double>(samples.size());
    for (const Sample& sample : samples) {
      const double shape = part(sample) - mean;
      product += shape * (sample.speed - levels_[start.track]);
      square += shape * shape;
      add_to_run(sample.run, shape);
    }
  }
  for (const RunNumber run : summed_) {
    const double shapes = std::exchange(sums_[run], {}).total;
    const double share = shared_variance_ / (own_variance_ + runs_[run].count * shared_variance_);
    product -= share * shapes * runs_[run].total;
    square -= share * shapes * shapes;
  }
  summed_.clear();
  constexpr double rounding = 1e-9;
  return product < 0 && square > rounding ? product * product / (2 * square * own_variance_) : 0;
}

}  // namespace pairqual::trends
