// Puts a diagnosis into words: counts, controls, what is not ruled out, and what to do next.
#pragma once

#include <vector>

#include "matrix/causes/causes.hpp"

namespace pairqual::diagnosis {

// One for each cause, in their order, and then one for the scattered failures if there are any.
std::vector<Finding> findings_of(const OutcomeMatrix& matrix, const Diagnosis& diagnosis);

}  // namespace pairqual::diagnosis
