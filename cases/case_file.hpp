// Users' own cases, from JSON. docs/cases.md describes the format.
#pragma once

#include <string_view>
#include <vector>

#include "cases/case.hpp"

namespace pairqual {

// Throws InputError, naming the field at fault. Every transfer in them is verified.
std::vector<Case> parse_case_file(std::string_view text);

}  // namespace pairqual
