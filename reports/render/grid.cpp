// A table for a terminal, whose cells may have the colour of a status.

#include <algorithm>
#include <numeric>

#include "reports/render/table_parts.hpp"
#include "reports/text/terminal.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

constexpr std::size_t gap = 2;

// Each includes the gap before it.
std::vector<std::size_t> column_widths(const Grid& grid) {
  std::vector<std::size_t> widths(grid.rows.front().size());
  for (const auto& row : grid.rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], gap + columns_of(one_line(row[column].text)));
    }
  }
  return widths;
}

std::string cell_text(const GridCell& cell, std::size_t width, Grid::Align align, bool colour) {
  const std::string plain = one_line(cell.text);
  const std::string shown = cell.status ? coloured(plain, *cell.status, colour) : plain;
  const std::string fill(width - gap - columns_of(plain), ' ');
  return std::string(gap, ' ') + (align == Grid::Align::left ? shown + fill : fill + shown);
}

}  // namespace

std::size_t Grid::width() const {
  const std::vector<std::size_t> widths = column_widths(*this);
  return std::accumulate(widths.begin(), widths.end(), std::size_t{0});
}

Grid Grid::transposed() const {
  Grid turned{.align = align};
  turned.rows.resize(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      turned.rows[column].push_back(row[column]);
    }
  }
  return turned;
}

std::string Grid::text(std::size_t max_columns, bool colour) const {
  const std::vector<std::size_t> widths = column_widths(*this);
  std::string table;
  for (std::size_t first = 1, end = 1; first < widths.size(); first = end) {
    std::size_t used = widths[0] + widths[end++];
    while (end < widths.size() && used + widths[end] <= max_columns) used += widths[end++];
    if (first > 1) table += '\n';
    for (const auto& row : rows) {
      std::string line = cell_text(row[0], widths[0], Align::left, colour);
      for (std::size_t column = first; column < end; ++column) {
        line += cell_text(row[column], widths[column], align, colour);
      }
      table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
  }
  return table;
}

}  // namespace pairqual
