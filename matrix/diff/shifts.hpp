// Which pairs, devices or whole fleets moved in one figure of one case, by more than chance.
#pragma once

#include <optional>
#include <vector>

#include "matrix/diff/noise.hpp"
#include "matrix/diff/steps.hpp"

namespace pairqual::diffing {

// One figure of one case on one pair.
struct Measured {
  Link link;
  double was = 0;  // the medians of the runs' medians
  double is = 0;
  std::array<std::uint64_t, 2> samples{};
  std::optional<double> spread;  // of its repetitions, if either side has any
};

// All pairs that measured one figure of one case on both sides.
struct Family {
  std::vector<Measured> pairs;
  std::vector<Series> series;  // one for each of `pairs`
};

// What chance does to a family. Changes and errors are logarithms.
struct FamilyNoise {
  // `chance` is that of a false alarm, for each of: a pair, a device, all pairs.
  FamilyNoise(const Family& family, double chance);

  std::vector<double> changes;  // by pair
  std::vector<double> errors;
  // Where each side has one run: the fraction by which each pair's figure may move by chance.
  std::vector<std::optional<double>> within_runs;
  bool known = false;  // false for a few pairs in one run on each side
  double pair_t = 0;
  double device_t = 0;
  double of_all = 0;  // how far all pairs may move together
  std::vector<DevicePairs> devices;
  std::vector<double> device_errors;

 private:
  void measure_between_runs(const Family& family, double chance);
  void measure_within_runs(const Family& family, double chance);
};

struct Shift {
  DiffScope scope = DiffScope::pair;
  std::vector<DeviceIndex> devices;
  PairIndexes pairs;
  double size = 0;  // positive
};

struct Shifts {
  std::vector<Shift> shifts;  // no pair is in two
  std::vector<bool> beyond;   // by pair: it moved by more than the tolerance
  std::vector<bool> alone;    // by pair: its own figures prove that
  bool in_doubt = false;      // most pairs are `beyond`, but the runs differ as much by chance
};

// Those in one direction. `tolerance` is a fraction of the earlier figure.
Shifts find_shifts(const Family& family, const FamilyNoise& noise, bool rising, double tolerance);

}  // namespace pairqual::diffing
