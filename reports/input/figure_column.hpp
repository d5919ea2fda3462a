// A column of measurements, whose unit is in its heading or in its cells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/input/csv_table.hpp"

namespace pairqual {

// Read in Gbit/s, bytes, millions of messages each second, and otherwise seconds.
enum class Quantity : std::uint8_t { bandwidth, duration, latency, size, rate, p99, longest };

// A unit is never guessed. A figure that is not clear is left out, and note() says so.
class FigureColumn {
 public:
  // Takes the best of the table's columns for it, if there is one.
  FigureColumn(CsvTable& table, Quantity quantity);
  // Takes this column, whose cells are counts or sizes in bytes.
  FigureColumn(CsvTable& table, std::size_t column);

  [[nodiscard]] static bool is_heading_of(Quantity quantity, std::string_view heading);

  // A point or a comma if a cell shows which is the decimal mark, and otherwise 0.
  [[nodiscard]] char decimal_mark() const { return decimal_mark_; }
  // That of another column, for one whose own cells do not show it.
  void assume_decimal_mark(char mark) {
    if (decimal_mark_ == 0) decimal_mark_ = mark;
  }

  // Throws InputError for a cell under `gbps` or `seconds` that is no such figure.
  std::optional<double> read(const CsvRow& row);
  // About the cells read so far. Empty if all were clear.
  [[nodiscard]] std::string note() const;

 private:
  [[nodiscard]] std::optional<double> figure_in(std::string_view cell) const;

  Quantity quantity_;
  CsvColumn column_;
  std::string heading_;
  std::optional<double> unit_;  // of the heading
  bool strict_ = false;
  char decimal_mark_ = 0;
  std::vector<std::size_t> unclear_lines_;
};

}  // namespace pairqual
