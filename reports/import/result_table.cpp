// read_result_table: one result in each row.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/circumstances.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

const ColumnNames case_names{"case", "test", "test case", "test name", "case name"};
const ColumnNames outcome_names{"outcome", "result", "status", "verdict"};

std::map<std::string, std::size_t> version_columns(const CsvRow& header) {
  constexpr std::string_view prefix = "version.";
  std::map<std::string, std::size_t> columns;
  for (std::size_t position = 0; position < header.cells.size(); ++position) {
    const std::string name = lower_case(header.cells[position]);
    if (name.starts_with(prefix) && !columns.emplace(name.substr(prefix.size()), position).second) {
      throw LineError(header.line, fmt::format("two columns are named '{}'", excerpt(name)));
    }
  }
  return columns;
}

struct ResultColumns {
  explicit ResultColumns(const CsvTable& from) : table{from} {}

  const CsvTable& table;
  DeviceColumns devices{table};
  CsvColumn case_name = table.column(case_names);
  CsvColumn outcome = table.column(outcome_names);
  CsvColumn date = table.column({"date"});
  CsvColumn time = table.column({"time", "timestamp", "date time", "start time", "started"});
  CsvColumn run = table.column({"run", "run id", "job", "job id"});
  CsvColumn seconds = table.column({"seconds", "duration", "duration (s)", "elapsed"});
  CsvColumn boot = table.column({"boot", "boot id"});
  CsvColumn reason = table.column({"reason", "message"});
  CsvColumn gbps = table.column({"gbps"});
  std::map<std::string, std::size_t> versions = version_columns(table.header());

  // A spreadsheet may keep the date and the time of day apart.
  [[nodiscard]] std::string time_of(const CsvRow& row) const {
    const std::string_view day = means_nothing(row[date]) ? "" : row[date];
    const std::string_view clock = means_nothing(row[time]) ? "" : row[time];
    if (day.empty() || clock.empty()) return fmt::format("{}{}", day, clock);
    return clock.find(':') <= 2 ? fmt::format("{} {}", day, clock) : std::string{clock};
  }

  [[nodiscard]] bool is_total(const CsvRow& row) const {
    if (row[outcome].find_first_not_of("0123456789") != std::string_view::npos) return false;
    return std::ranges::any_of(row.cells, [](const std::string& cell) {
      const std::string word = lower_case(cell);
      return word == "total" || word == "totals" || word == "total:" || word == "sum";
    });
  }
};

// One date such as 25/11/2026 settles the order for the whole table.
DateStyle date_style_of(const ResultColumns& columns, DateStyle style) {
  if (style.order || (!columns.date && !columns.time)) return style;
  columns.table.for_each_row([&](const CsvRow& row) {
    if (!style.order) style.order = date_order_shown_by(columns.time_of(row));
  });
  return style;
}

SourceResult result_of(const CsvRow& row, const ResultColumns& columns) {
  if (row[columns.outcome].empty()) throw InputError("no outcome");
  SourceResult result{.case_name = std::string{row[columns.case_name]},
                      .verdict = read_outcome(row[columns.outcome]),
                      .reason = message_line(row[columns.reason]),
                      .where = columns.devices.read(row)};
  const auto stated = [&](CsvColumn column) {
    return means_nothing(row[column]) ? "" : row[column];
  };
  result.where.run = stated(columns.run);
  result.where.boot = stated(columns.boot);
  for (const auto& [name, column] : columns.versions) {
    if (!stated(column).empty()) result.where.versions[name] = row[column];
  }
  if (!stated(columns.seconds).empty()) result.seconds = read_seconds(row[columns.seconds]);
  if (!stated(columns.gbps).empty()) {
    result.gbps = read_decimal(row[columns.gbps]);
    if (!result.gbps) {
      throw InputError(fmt::format("gbps '{}' is not a number", excerpt(row[columns.gbps])));
    }
  }
  return result;
}

}  // namespace

void read_result_table(std::string_view text, const ImportOptions& options, RunBuilder& builder) {
  const CsvTable table{text, {case_names, outcome_names}};
  const ResultColumns columns{table};
  if (options.defaults.devices.empty()) columns.devices.require(table);
  const DateStyle dates = date_style_of(columns, options.dates);
  table.for_each_row([&](const CsvRow& row) {
    if (columns.is_total(row)) return;
    SourceResult result = result_of(row, columns);
    const std::vector<std::string>& devices = result.where.devices;
    if (devices.empty() && options.defaults.devices.empty()) throw InputError("no devices");
    if (!devices.empty() && devices.size() != 2) {
      throw InputError(
          fmt::format("'{}' is not two devices, such as \"5,6\"", excerpt(join(devices, ","))));
    }
    if (const std::string time = columns.time_of(row); !time.empty()) {
      result.where.time = builder.time_in(time, dates);
    }
    builder.add(std::move(result));
  });
}

}  // namespace pairqual
