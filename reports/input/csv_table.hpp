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
// in any letter case, and with or without spaces and punctuation.
using ColumnNames = std::vector<std::string>;

// What a reader left out of a table, for its user.
using TableNotes = std::vector<std::string>;

// Faults are thrown as LineError, or as InputError where no line is at fault.
class CsvTable {
 public:
  // The header is the first of the first 100 lines that names all the `required` columns, or
  // that `is_other_header` accepts. `text` must outlive the table.
  CsvTable(std::string_view text, const std::vector<ColumnNames>& required,
           bool (*is_other_header)(const CsvRow&) = nullptr);

  [[nodiscard]] const CsvRow& header() const { return header_; }
  [[nodiscard]] CsvColumn find(const ColumnNames& names) const;
  // Counts the column as one that is read, and returns it.
  CsvColumn take(CsvColumn column);
  CsvColumn column(const ColumnNames& names) { return take(find(names)); }
  // The columns that were not taken, with a heading or without.
  [[nodiscard]] std::vector<std::size_t> unread_columns() const;
  [[nodiscard]] std::vector<std::size_t> unread_named(const ColumnNames& names) const;
  // For a message: its heading, or "unnamed 3".
  [[nodiscard]] std::string name_of(std::size_t column) const;
  void note_unread_columns(TableNotes& notes) const;
  // Leaves out the rows that start with #. Not for results, where that could hide a failure.
  void skip_commented_rows() { skips_commented_rows_ = true; }
  // An InputError from `visit` is given the row's line.
  void for_each_row(const std::function<void(const CsvRow&)>& visit) const;
  [[nodiscard]] bool any_row(const std::function<bool(const CsvRow&)>& is_such) const;
  // SIZE_MAX if there is no such row.
  [[nodiscard]] std::size_t first_line(const std::function<bool(const CsvRow&)>& is_such) const;

 private:
  CsvRow header_;
  std::vector<std::string> keys_;  // by column, as is the next
  std::vector<bool> taken_;
  char separator_ = ',';
  bool skips_commented_rows_ = false;
  std::string_view body_;
};

// Gives what `parse` makes of a file's text. Its notes, and an InputError, then name the file.
auto parse_table_file(const std::string& path, const auto& parse, TableNotes* notes) {
  const TextFile file = read_text_file(path);
  try {
    TableNotes own;
    auto rows = parse(file.text, own);
    for (const std::string& note : own) {
      if (notes != nullptr) notes->push_back(std::string{path}.append(": ").append(note));
    }
    return rows;
  } catch (const InputError& error) {
    throw in_file(path, error);
  }
}

}  // namespace pairqual
