// Findings that need no inference, because the attempt itself says where the problem was.
#pragma once

#include <vector>

#include "matrix/outcomes/outcome_matrix.hpp"

namespace pairqual::diagnosis {

// Failed device checks, and faults local to one end. They join the finding that already names that
// device alone, if there is one, and never name the peer. A switch whose ports are all down is one
// finding.
void add_local_failures(const AttemptTable& table, std::vector<Finding>& findings);

// One finding for each remedy.
void add_environment_errors(const AttemptTable& table, std::vector<Finding>& findings);

}  // namespace pairqual::diagnosis
