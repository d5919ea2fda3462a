// What findings say of copies between cards, in place of their words on ports, cables and switches.
#pragma once

#include "matrix/findings/accusation.hpp"

namespace pairqual::diagnosis {

const RunRecord& run_of(const AttemptTable& table, const Row& row);
bool is_of_cards(const AttemptTable& table, const Row& row);
// Only if all of its bad results are: a history may also hold a command's, on the same cards.
bool is_of_cards(const Accusation& accused);

const char* next_step_for_cards(Part part);
const char* doubt_about_cards(Part part);

}  // namespace pairqual::diagnosis
