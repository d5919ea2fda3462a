// A table for a terminal, whose cells may have the colour of a status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"

namespace pairqual {

struct GridCell {
  std::string text;
  std::optional<Status> status;
};

// The first row and the first column hold the headings. All rows have the same length.
struct Grid {
  enum class Align { left, right };

  std::vector<std::vector<GridCell>> rows;
  Align align = Align::left;  // of every column but the first

  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] Grid transposed() const;
  // Columns that do not fit go into further tables below, with the row headings repeated.
  [[nodiscard]] std::string text(std::size_t max_columns, bool colour) const;
};

}  // namespace pairqual
