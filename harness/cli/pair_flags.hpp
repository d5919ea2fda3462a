// The flags with which `explain` and `bundle` choose a pair.
#pragma once

#include "harness/cli/command.hpp"
#include "reports/explain/fault_selection.hpp"

namespace pairqual {

void declare_chosen_pair_flags(Flags& flags, FaultSelection& selection);

// A,B. Throws InputError.
std::pair<std::string, std::string> parse_pair(const std::string& text);

}  // namespace pairqual
