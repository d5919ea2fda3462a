// The columns that make a table of results a sweep: a size, an MTU, a number of queue pairs...
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/import/run_builder.hpp"
#include "reports/input/figure_column.hpp"

namespace pairqual {

// Whether the row names a setting and a figure. Such a table needs no case and no outcome.
bool is_sweep_header(const CsvRow& row);

class SweepColumns {
 public:
  explicit SweepColumns(CsvTable& table);

  // Whether it has the column `variant`, as `report --format curves` writes it.
  [[nodiscard]] bool is_own_table() const { return variant_.has_value(); }
  // Sets the result's settings. Its size must be set.
  void read(const CsvRow& row, SourceResult& result);

 private:
  struct Setting {
    std::string name;
    std::size_t column = 0;
    FigureColumn number;
  };

  void take_own_columns(CsvTable& table);

  std::vector<Setting> settings_;
  CsvColumn variant_;
  CsvColumn synthetic_;
};

}  // namespace pairqual
