// The parts of the terminal report. Each is empty where it has nothing to show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "matrix/records/summary.hpp"
#include "reports/render/render.hpp"

namespace pairqual {

// Initiators as rows, in as much detail as fits: by device, by host, or as a list of hosts.
std::string matrix_text(const Summary& summary, const RenderOptions& options);

// Pair by case, for the pairs with problems and their reverses, or for all of a small run.
std::string cases_text(const Summary& summary, const RenderOptions& options);

// The range of each measured case.
std::string speed_text(const Summary& summary, const RenderOptions& options);

std::string findings_text(const Summary& summary, const RenderOptions& options);

std::string history_text(const Summary& summary, const RenderOptions& options);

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
