// The likeliest account of the bad results, and how near other accounts come to it.
#pragma once

#include <vector>

#include "matrix/causes/model.hpp"

namespace pairqual::diagnosis {

// A cause is named once it is 20 times likelier than any rival. Controls go on to 8,000 times.
inline constexpr double lead_to_name = 3;
inline constexpr double lead_to_be_sure = 9;

// So many bad pairs with something in common are one cause.
inline constexpr std::size_t many_pairs = 5;

// The best account that does without some cause.
struct Rival {
  double lead = 0;  // of the cause over it
  Spells spells;
  double chance = 0;
  std::vector<ComponentIndex> instead;  // what it blames in its place; none if that is chance
};

// A component that is blamed.
struct Cause {
  ComponentIndex component = 0;
  Spells spells;
  Results bad;                // all that they act on
  std::vector<Rival> rivals;  // those under `lead_to_be_sure`, the nearest first
  std::size_t doubts = 0;     // so many of the first rivals are too near for it to be named

  [[nodiscard]] bool goes_on() const;
  [[nodiscard]] bool may_be_chance() const;
};

struct Diagnosis {
  // `suspects` are as for Components.
  explicit Diagnosis(const Outcomes& outcomes, const std::set<DeviceIndex>& suspects = {});
  Diagnosis(const Diagnosis&) = delete;
  Diagnosis& operator=(const Diagnosis&) = delete;

  Components components;
  Spells spells;
  double chance = 0;
  std::vector<Cause> causes;  // those that explain most come first
  // What a wide cause that wavers may be hiding. The one rival of each is the account with it.
  std::vector<Cause> near_misses;
  Results scattered;  // the bad results that no cause acts on
};

// Makes one cause of many pairs that have a component in common, of all devices of a host or a
// leaf, and of a host or a leaf and the cut around it.
void gather(const Components& components, std::vector<Cause>& causes);

// Whether it has just those of the host's or the leaf's pairs that leave it.
bool is_the_outside_of(const Component& one, const Component& whole);

// The direction in which all those with a direction run through the component, or else `both`.
Way way_of_all(const Component& component, const Results& bad);

}  // namespace pairqual::diagnosis
