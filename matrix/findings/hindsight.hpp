// What a history knows of its attempts from those that came later. For one run it is empty.
#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "matrix/outcomes/outcomes.hpp"
#include "matrix/records/history.hpp"

namespace pairqual::diagnosis {

struct Hindsight {
  // The failures that no longer fail the check. They still take part in the diagnosis: without them
  // a card that was fixed would fall apart into its last pairs, and bad luck would stand out.
  std::unordered_map<const Row*, Standing> excused;
  RowSet superseded;  // failures after which their case failed again on their pair
  RowSet left_out;    // outdated errors and device checks, and passes of other tests

  [[nodiscard]] bool stands(const Row* failure) const { return !excused.contains(failure); }
  // For a finding with these failures. Empty if it is a thing to fix today.
  [[nodiscard]] std::string excuse_for(std::span<const Row* const> failures) const;
};

}  // namespace pairqual::diagnosis
