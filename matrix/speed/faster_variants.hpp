// What a variant should reach on a link, to judge by the other variants of its case there.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "matrix/speed/degradation.hpp"

namespace pairqual::diagnosis {

// A series, and one that differs from it in a single value and that it should keep up with.
struct FasterVariant {
  Series* series = nullptr;
  Series* faster = nullptr;
};

// Speed rightly rises and falls with an amount such as the size, so there a value is held only
// against the lower of the peaks on its two sides. A larger MTU is held against the smaller ones.
// Any other value, such as a traffic class, is held against the best. `all` is in the order of
// cells.
std::vector<FasterVariant> faster_variants(const AttemptTable& table, std::span<Series> all);

// Of a number, a size or a time: 8, 64K, 500ms.
std::optional<double> amount_of_value(const std::string& value);

}  // namespace pairqual::diagnosis
