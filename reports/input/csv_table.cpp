#include "reports/input/csv_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/input/re2_text.hpp"

namespace pairqual {
namespace {

constexpr auto npos = std::string_view::npos;

// The ASCII letter, digit or point that an East Asian keyboard typed in its full width.
std::optional<char> narrow_form(std::string_view text) {
  if (text.size() < 3 || text[0] != '\xEF' || (text[1] != '\xBC' && text[1] != '\xBD')) return {};
  const int ascii = (text[1] == '\xBC' ? 0x20 : 0x60) + (text[2] & 0x3F);
  if (std::isalnum(ascii) == 0 && ascii != '.') return std::nullopt;
  return static_cast<char>(ascii);
}

// Without what pasting and typing leave: padding, odd spaces and full-width characters.
std::string plain_cell(std::string_view cell) {
  std::string plain;
  while (!cell.empty()) {
    std::size_t size = 3;
    if (const auto narrow = narrow_form(cell)) {
      plain += *narrow;
    } else if (cell.starts_with("\u00A0") || cell.starts_with("\u3000")) {
      size = cell.starts_with("\u00A0") ? 2 : 3;
      plain += ' ';
    } else if (!cell.starts_with("\u200B")) {
      size = 1;
      plain += cell.front();
    }
    cell.remove_prefix(size);
  }
  return std::string{trim(plain)};
}

// RFC 4180, and also spaces around quotes and a list such as [5,6] or gpu[1,3] that nobody
// quoted.
class RowReader {
 public:
  RowReader(std::string_view text, char separator, std::size_t line)
      : text_{text}, separator_{separator}, line_{line} {}

  [[nodiscard]] bool done() const { return text_.empty(); }

  CsvRow next() {
    CsvRow row{.line = line_};
    for (std::size_t position = 0;; ++position) {
      if (std::string cell = plain_cell(next_cell()); !cell.empty()) {
        if (position >= max_table_columns) {
          throw LineError(row.line, fmt::format("more than {} columns", max_table_columns));
        }
        row.cells.resize(position);
        row.cells.push_back(std::move(cell));
      }
      if (done()) break;
      const char end = text_.front();
      text_.remove_prefix(1);
      if (end == '\n') break;
    }
    ++line_;
    return row;
  }

 private:
  [[nodiscard]] bool ends_cell(char c) const { return c == separator_ || c == '\n'; }

  void skip_spaces() { text_.remove_prefix(std::min(text_.find_first_not_of(' '), text_.size())); }

  std::string next_cell() {
    skip_spaces();
    if (text_.starts_with('"')) return quoted_cell();
    std::size_t size = 0;
    if (text_.starts_with('[')) {
      const std::size_t close = text_.find_first_of("[]\"\n", 1);
      if (close != npos && text_[close] == ']') size = close;
    }
    for (; size < text_.size() && !ends_cell(text_[size]); ++size) {
      if (text_[size] != '[') continue;
      const std::size_t close = text_.find_first_not_of("0123456789,- ", size + 1);
      if (close != npos && text_[close] == ']') size = close;
    }
    std::string cell{text_.substr(0, size)};
    text_.remove_prefix(size);
    return cell;
  }

  std::string quoted_cell() {
    std::string cell;
    while (true) {
      const std::size_t close = text_.find('"', 1);
      if (close == npos) throw LineError(line_, "a quote is opened and never closed");
      cell += text_.substr(1, close - 1);
      text_.remove_prefix(close + 1);
      if (!text_.starts_with('"')) break;
      cell += '"';
    }
    skip_spaces();
    if (!done() && !ends_cell(text_.front())) {
      throw LineError(line_,
                      "text follows a closing quote; to put a quote inside quotes, write it twice");
    }
    line_ += std::ranges::count(cell, '\n');
    return cell;
  }

  std::string_view text_;
  char separator_;
  std::size_t line_;
};

std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return std::string_view{" _-#.:*`\n"}.find(c) != npos; });
  return key;
}

// The proper names of the columns that a header lacks.
std::vector<std::string_view> missing_from(const CsvRow& header,
                                           const std::vector<ColumnNames>& required) {
  std::vector<std::string_view> missing;
  for (const ColumnNames& names : required) {
    const auto found = std::ranges::find_first_of(header.cells, names, {}, column_key, column_key);
    if (found == header.cells.end()) missing.push_back(names.front());
  }
  return missing;
}

CsvRow as_header(std::string_view line, char separator, std::size_t number) {
  try {
    return RowReader{line, separator, number}.next();
  } catch (const LineError&) {
    return {};  // a title need not be a well-formed row
  }
}

// A blank row, a comment, a code fence, or the rule below a Markdown header.
bool is_decoration(const CsvRow& row) {
  if (row.cells.size() == 1 && (row[0].starts_with('#') || row[0].starts_with("```"))) return true;
  return std::ranges::all_of(
      row.cells, [](const std::string& cell) { return cell.find_first_not_of("-:=") == npos; });
}

// Not a ticket's number, and not a spreadsheet's error.
bool is_commented_out(const CsvRow& row, const CsvRow& header) {
  static const RE2 value{R"(#\d+|#[A-Z/0]+[!?]|#N/A)"};
  const std::string_view first = row[row[0].empty() && header[0].empty() ? 1 : 0];
  return first.starts_with('#') && !RE2::FullMatch(for_re2(first), value);
}

}  // namespace

CsvTable::CsvTable(std::string_view text, const std::vector<ColumnNames>& required,
                   bool (*is_other_header)(const CsvRow&)) {
  constexpr std::size_t max_lines_above = 100;
  std::vector<std::string_view> fewest_missing = missing_from({}, required);
  std::size_t nearest_line = 0;
  if (trim(text).empty()) throw InputError("the file is empty");
  for (std::size_t number = 1; number <= max_lines_above && !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    for (const char separator : {',', ';', '\t', '|'}) {
      CsvRow row = as_header(line, separator, number);
      const std::vector<std::string_view> missing = missing_from(row, required);
      if (missing.empty() || (is_other_header != nullptr && is_other_header(row))) {
        header_ = std::move(row);
        keys_ = texts_of(header_.cells, column_key);
        taken_.resize(keys_.size());
        separator_ = separator;
        body_ = text;
        return;
      }
      if (missing.size() < fewest_missing.size()) {
        fewest_missing = missing;
        nearest_line = number;
      }
    }
  }
  const std::string names = join(fewest_missing, "' and '");
  if (nearest_line > 0) throw LineError(nearest_line, fmt::format("no column '{}'", names));
  throw InputError(fmt::format("read as a table, none of its first {} lines is a header with '{}'",
                               max_lines_above, names));
}

CsvColumn CsvTable::find(const ColumnNames& names) const {
  for (const std::string& name : names) {
    const std::string key = column_key(name);
    CsvColumn found;
    for (std::size_t position = 0; position < keys_.size(); ++position) {
      if (keys_[position] != key) continue;
      if (found) throw LineError(header_.line, fmt::format("two columns are named '{}'", name));
      found = position;
    }
    if (found) return found;
  }
  return std::nullopt;
}

std::vector<std::size_t> CsvTable::unread_named(const ColumnNames& names) const {
  std::vector<std::size_t> found = unread_columns();
  std::erase_if(found, [&](std::size_t at) { return !contains(names, keys_[at], column_key); });
  return found;
}

std::string CsvTable::name_of(std::size_t column) const {
  const std::string& heading = header_.cells[column];
  return heading.empty() ? fmt::format("unnamed {}", column + 1) : excerpt(heading);
}

bool CsvTable::any_row(const std::function<bool(const CsvRow&)>& is_such) const {
  return first_line(is_such) != SIZE_MAX;
}

CsvColumn CsvTable::take(CsvColumn column) {
  if (column) taken_[*column] = true;
  return column;
}

std::vector<std::size_t> CsvTable::unread_columns() const {
  std::vector<std::size_t> unread;
  for (std::size_t position = 0; position < taken_.size(); ++position) {
    if (!taken_[position]) unread.push_back(position);
  }
  return unread;
}

void CsvTable::note_unread_columns(TableNotes& notes) const {
  std::vector<std::size_t> unread = unread_columns();
  std::vector<std::string> first = header_.cells;  // the first text in each column
  if (contains(first, "")) {
    for_each_row([&](const CsvRow& row) {
      for (std::size_t at = 0; at < row.cells.size(); ++at) {
        if (first[at].empty()) first[at] = row.cells[at];
      }
    });
  }
  std::erase_if(unread, [&](std::size_t at) { return first[at].empty(); });
  const auto names =
      texts_of(unread, [&](std::size_t at) { return fmt::format("'{}'", name_of(at)); });
  if (names.empty()) return;
  notes.push_back(fmt::format("ignored the column{} {}", names.size() == 1 ? "" : "s",
                              list_in_words(names, 30)));
}

void CsvTable::for_each_row(const std::function<void(const CsvRow&)>& visit) const {
  std::ignore = first_line([&](const CsvRow& row) {
    visit(row);
    return false;
  });
}

std::size_t CsvTable::first_line(const std::function<bool(const CsvRow&)>& is_such) const {
  std::size_t count = 0;
  for (RowReader reader{body_, separator_, header_.line + 1}; !reader.done();) {
    const CsvRow row = reader.next();
    if (is_decoration(row) || row.cells == header_.cells) continue;
    if (skips_commented_rows_ && is_commented_out(row, header_)) continue;
    if (++count > max_table_rows) {
      throw LineError(row.line, fmt::format("more than {} rows; split the file", max_table_rows));
    }
    if (row.cells.size() > header_.cells.size()) {
      throw LineError(row.line, fmt::format("{} cells under {} column names; put quotes around a "
                                            "cell that contains '{}'",
                                            row.cells.size(), header_.cells.size(), separator_));
    }
    try {
      if (is_such(row)) return row.line;
    } catch (const InputError& error) {
      throw LineError(row.line, error.what());
    }
  }
  return SIZE_MAX;
}

}  // namespace pairqual
