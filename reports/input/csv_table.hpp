// A table as people really save it: any usual separator, titles above it, blank rows within it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/input/text_file.hpp"

namespace pairqual {

inline constexpr std::size_t max_table_rows = 2'000'000;
inline constexpr std::size_t max_table_columns = 1000;

// A column's position, if the table has it.
using CsvColumn = std::optional<std::size_t>;

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  // trimmed, without the empty ones at the end

  // Empty for a column that the table lacks.
  [[nodiscard]] std::string_view operator[](CsvColumn column) const {
    return column && *column < cells.size() ? cells[*column] : std::string_view{};
  }
};

// The names that a column goes by: its proper one, then others in order of preference. They match
// in any letter case, and with or without spaces, hyphens and underscores.
using ColumnNames = std::vector<std::string_view>;

// Faults are thrown as LineError, or as InputError where no line is at fault.
class CsvTable {
 public:
  // The header is the first of the first 100 lines that names all the `required` columns. `text`
  // must outlive the table.
  CsvTable(std::string_view text, const std::vector<ColumnNames>& required);

  [[nodiscard]] const CsvRow& header() const { return header_; }
  [[nodiscard]] CsvColumn column(const ColumnNames& names) const;
  // An InputError from `visit` is given the row's line.
  void for_each_row(const std::function<void(const CsvRow&)>& visit) const;

 private:
  CsvRow header_;
  char separator_ = ',';
  std::string_view body_;
};

// Gives what `parse` makes of a file's text. An InputError then names the file.
auto parse_table_file(const std::string& path, const auto& parse) {
  const TextFile file = read_text_file(path);
  try {
    return parse(file.text);
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
}

}  // namespace pairqual
