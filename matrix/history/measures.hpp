// A history's bandwidths and latencies, as one table for each figure of each workload.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "matrix/history/chronology.hpp"
#include "matrix/history/standings.hpp"
#include "matrix/outcomes/latest_figures.hpp"
#include "matrix/records/trend.hpp"
#include "matrix/trends/speed_table.hpp"

namespace pairqual::diagnosis {

struct Measurement {
  const Row* row = nullptr;
  std::uint32_t track = 0;
  std::uint32_t job = 0;  // in a Measure, the number of its run
  float speed = 0;
};

// The last attempt of a sample. It also serves the samples of the runs that it stands for.
struct SampledRow {
  std::size_t first_sample = 0;
  const Row* row = nullptr;
};

// Its `speeds` refer to its `samples`, so it stays where it is.
struct Measure {
  Measure() = default;
  Measure(const Measure&) = delete;
  Measure& operator=(const Measure&) = delete;

  CaseIndex workload = 0;
  TrendFigure figure = TrendFigure::gbps;
  std::string title;             // the case, with what sets its workload apart if it has several
  std::vector<Timestamp> times;  // by run, of which there are at least two
  std::vector<Measurement> measurements;  // until take_samples() turns them into the next three
  std::vector<trends::Sample> samples;
  std::vector<SampledRow> rows;
  trends::SpeedTable speeds;

  // Once. Joined runs give a sample each, so few measures should hold theirs at the same time.
  void take_samples(const AttemptTable& table);
  void drop_samples();

  [[nodiscard]] const Row& row_of(const trends::Sample& sample) const;
  [[nodiscard]] const Row& last_row(trends::TrackIndex track) const {
    return row_of(speeds.tracks[track].samples.back());
  }
  // In Gb/s or microseconds, to five digits.
  [[nodiscard]] double figure_of(double speed) const;
};

// As trends::Sample has it. Nothing if the attempt lacks that figure.
std::optional<double> trend_speed(const Attempt& attempt, TrendFigure figure);

// In the order of the cases. Load cases, replaced cards and results in the future are left out.
// Jobs that test different pairs at about the same time are one run here.
std::deque<Measure> measures_of(const AttemptTable& table, const Chronology& order,
                                const Standings& standings);

// By device.
std::vector<trends::DeviceTraits> traits_of(const AttemptTable& table);

}  // namespace pairqual::diagnosis
