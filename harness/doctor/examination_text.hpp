#pragma once

#include "harness/doctor/examination.hpp"

namespace pairqual::doctor {

// For a terminal of that many columns: the facts, then the findings, then a count of them.
std::string examination_text(const Examination& examination, std::size_t width);

}  // namespace pairqual::doctor
