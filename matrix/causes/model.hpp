// Some spells and chance, as one account of the results. A result is good only if nothing strikes.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "matrix/causes/spell.hpp"

namespace pairqual::diagnosis {

using Spells = std::vector<std::shared_ptr<const Spell>>;  // in the order of their components

class Model {
 public:
  using Filter = std::function<bool(ComponentIndex)>;

  explicit Model(const Components& components);

  [[nodiscard]] const Spells& spells() const { return spells_; }
  [[nodiscard]] bool blames(ComponentIndex component) const;
  // How many spells act on a bad result.
  [[nodiscard]] std::uint32_t spells_on(const Result* bad) const;
  // How often the next attempt would fail by chance.
  [[nodiscard]] double chance() const { return chance_; }
  // How likely it was. `noise` is as for grow().
  [[nodiscard]] double risk_of(const Result* bad, std::optional<double> noise = std::nullopt) const;
  // The log of how likely the spells and the results are together.
  [[nodiscard]] double score() const;

  // Takes out the component's spells, and adds what they acted on to `freed`.
  void acquit(ComponentIndex component, Results& freed);
  // Adds the component's best spell for these results, even if it does not pay.
  void blame(ComponentIndex component, const Results& bad);
  // Adds spells for these results while any pays, the best first, as if chance were at this rate
  // and could do anything.
  bool grow(const Results& bad, const Filter& allowed, std::optional<double> noise);
  // Fits the rates again, drops what no longer pays, and grows, until nothing changes.
  void settle(const Results& bad, const Filter& allowed);
  // Up to `count` models with one more lasting spell that loses less than `margin`, with that loss.
  [[nodiscard]] std::vector<std::pair<double, Model>> near_misses(const Results& bad, double margin,
                                                                  std::size_t count) const;

 private:
  struct State {
    double spared = 1;  // how likely it is that no spell strikes it
    std::uint32_t spells = 0;
  };

  void add(std::shared_ptr<const Spell> spell);
  void add_fitted(Spell spell);
  void remove(const std::shared_ptr<const Spell>& spell);
  void fit_chance();
  bool refit();
  [[nodiscard]] std::map<ComponentIndex, Results> by_component(const Results& bad,
                                                               const Filter& allowed) const;
  [[nodiscard]] double most_to_gain(ComponentIndex component, std::span<const Clue> clues) const;
  [[nodiscard]] std::vector<Clue> clues_in(const Results& bad, std::optional<double> noise) const;
  [[nodiscard]] double price_of_adding(ComponentIndex component) const;

  const Components* components_;
  Spells spells_;
  std::vector<State> states_;      // by bad result
  std::map<Part, double> blamed_;  // how many components of each part
  double unexplained_ = 0;         // the weight of the bad results that are left to chance
  double chance_ = 0;
  double price_ = 0;  // of the components
};

// Those of one component.
std::span<const std::shared_ptr<const Spell>> spells_of(const Spells& spells,
                                                        ComponentIndex component);

}  // namespace pairqual::diagnosis
