// The model of a table: each figure is its pair's own level, plus noise that its whole run shares,
// plus noise of its own. It tells how well a drop on some pairs explains the rest.
#pragma once

#include <optional>
#include <vector>

#include "matrix/trends/level_drops.hpp"

namespace pairqual::trends {

// Some pairs, each slower from a run on.
struct Step {
  struct Start {
    TrackIndex track = 0;
    RunNumber run = 0;
  };

  std::vector<Start> starts;
  Drop drop;           // the runs that are compared
  RunNumber ramp = 1;  // how many runs it takes to get there

  static Step at_once(const TrackList& tracks, const Drop& drop);
};

// One pair's medians before a step and now.
struct Shift {
  TrackIndex track = 0;
  double before = 0;
  double depth = 0;  // positive if it is slower
};

std::span<const Sample> samples_between(const Track& track, RunNumber from, RunNumber until);
// Only for the pairs that have figures on both sides.
std::vector<Shift> shifts_of(const SpeedTable& table, const Step& step);
// 0 for none.
double mean_depth(const std::vector<Shift>& shifts);
double median_depth(const std::vector<Shift>& shifts);

class StepFit {
 public:
  // It knows only these pairs. The table must outlive it.
  StepFit(const SpeedTable& table, const TrackList& tracks);

  // Their mean speed in each run, without the shared noise as far as the other pairs show it.
  [[nodiscard]] Points series_of(const TrackList& tracks);
  // The logarithm of how much likelier the figures are with the step. 0 if it goes up.
  [[nodiscard]] double gain_of(const Step& step);

 private:
  struct Sum {
    double total = 0;
    std::uint32_t count = 0;

    [[nodiscard]] double mean() const { return total / count; }
  };

  void measure_noise(const TrackList& tracks);
  void add_to_run(RunNumber run, double value);

  const SpeedTable& table_;
  std::vector<float> levels_;  // by track
  std::vector<Sum> runs_;      // of the figures less their levels
  double own_variance_ = 0;
  double shared_variance_ = 0;
  // For the call in progress, which leaves them empty again.
  std::vector<Sum> sums_;
  std::vector<RunNumber> summed_;
};

}  // namespace pairqual::trends
