// How likely a run's outcomes are, with the campaign's own drawing as the prior. All in logarithms.
#pragma once

#include <limits>

#include "tests/campaign/scenario.hpp"

namespace pairqual::campaign {

inline constexpr double impossible = -std::numeric_limits<double>::infinity();

double log_sum(double one, double other);

// Which spans a fault may have, by its state at the end of the run.
struct Spans {
  bool lasting = true;
  bool ended = true;
};

class Likelihood {
 public:
  // The `known` faults are taken as they were planted. The level of noise is never known.
  Likelihood(const Scenario& scenario, std::span<const Try> log, FaultSet known);

  [[nodiscard]] double with_no_more() const;
  // With one more fault, whose rates and span are not known. The chance of its part is left out.
  [[nodiscard]] double with(const Planted& fault, Spans spans) const;
  // The chance that the known faults let it pass.
  [[nodiscard]] double survival(const Try& attempt) const;

 private:
  struct Noise {
    double rate = 0;
    double likelihood = 0;  // with its own chance
  };

  const Scenario& scenario_;
  std::span<const Try> log_;
  FaultSet known_;
  std::vector<Noise> noise_;
};

}  // namespace pairqual::campaign
