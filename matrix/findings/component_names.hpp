// What a finding calls a component, given the bad results that it is blamed for.
#pragma once

#include <string>
#include <vector>

#include "matrix/findings/accusation.hpp"

namespace pairqual::diagnosis {

// "path a -> b", "switch leaf1 (the uplinks of 8 devices)".
std::string component_name(const AttemptTable& table, const Component& component,
                           const Results& bad);
Candidate candidate_of(const AttemptTable& table, const Component& component, const Results& bad);
std::vector<std::string> case_names(const AttemptTable& table, const Results& results);

// Its devices, as the one group.
Groups only_group(const Component& component);

}  // namespace pairqual::diagnosis
