// A spell: one component fails some cases at one rate, for a span of time. All scores are in nats.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "matrix/causes/components.hpp"

namespace pairqual::diagnosis {

struct Spell {
  ComponentIndex component = 0;
  Way way = Way::both;
  bool loops_back = false;        // it is in the card or the software, and not in a cable
  std::vector<Workout> workouts;  // in order; empty for all
  std::optional<Tick> began;      // its first bad result, if the component passed before it
  std::optional<Tick> ended;      // its last, if the fault is over
  double rate = 1;

  double passes = 0;  // in spite of it
  double price = 0;   // of its way, its cases and its span; not of its component
  double cost = 0;    // that price, the passes, and the choice of its rate
  Results bad;        // all that it acts on

  // At some time or other.
  [[nodiscard]] bool acts_on(Way other, Workout workout) const;
  [[nodiscard]] bool lasts_at(Tick tick) const {
    return tick >= began.value_or(tick) && tick <= ended.value_or(tick);
  }
};

// A bad result, and the odds against it under all that is assumed so far.
struct Clue {
  const Result* result = nullptr;
  double odds = 0;
  double weight = 1;
};

// Gives the spell the rate that suits its clues best, and its cost. Returns how much likelier the
// results are with it than without it, less that cost.
double fit_rate(Spell& spell, std::span<const Clue> clues);

// The spell of a component that gains most, and what it gains, which may be less than nothing. The
// clues are in the order of time. Its `bad` is left empty.
std::optional<std::pair<Spell, double>> best_spell(const Components& components,
                                                   ComponentIndex index,
                                                   std::span<const Clue> clues);

double log_beta(double a, double b);

}  // namespace pairqual::diagnosis
