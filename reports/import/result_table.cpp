// read_result_table: one result in each row.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/figure_column.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

std::map<std::string, std::size_t> version_columns(CsvTable& table) {
  constexpr std::string_view prefix = "version.";
  std::map<std::string, std::size_t> columns;
  for (const std::size_t position : table.unread_columns()) {
    const std::string name = lower_case(table.header()[position]);
    if (!name.starts_with(prefix)) continue;
    if (!columns.emplace(name.substr(prefix.size()), position).second) {
      throw LineError(table.header().line,
                      fmt::format("two columns are named '{}'", excerpt(name)));
    }
    table.take(position);
  }
  return columns;
}

struct ResultColumns {
  explicit ResultColumns(CsvTable& from) : table{from} {
    for (const FigureColumn* shown : figures()) {
      for (FigureColumn* column : figures()) column->assume_decimal_mark(shown->decimal_mark());
    }
  }

  std::array<FigureColumn*, 4> figures() { return {&seconds, &gbps, &latency, &size}; }

  CsvTable& table;
  DeviceColumns devices{table};
  CsvColumn case_name = table.column(headings(Heading::case_name));
  CsvColumn outcome = table.column(headings(Heading::outcome));
  CsvColumn date = table.column(headings(Heading::date));
  CsvColumn time = table.column(headings(Heading::time));
  CsvColumn run = table.column(headings(Heading::run));
  CsvColumn boot = table.column(headings(Heading::boot));
  CsvColumn reason = table.column(headings(Heading::reason));
  std::map<std::string, std::size_t> versions = version_columns(table);
  FigureColumn seconds{table, Measure::duration};
  FigureColumn gbps{table, Measure::bandwidth};
  FigureColumn latency{table, Measure::latency};
  FigureColumn size{table, Measure::size};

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

SourceResult result_of(const CsvRow& row, ResultColumns& columns,
                       const PerEnd<std::string>& unnamed) {
  if (row[columns.outcome].empty()) throw InputError("no outcome");
  SourceResult result{.case_name = std::string{row[columns.case_name]},
                      .verdict = read_outcome(row[columns.outcome]),
                      .reason = message_line(row[columns.reason]),
                      .where = columns.devices.read(row, unnamed)};
  result.where.devices = written_out(result.where.devices);
  const auto stated = [&](CsvColumn column) {
    return means_nothing(row[column]) ? "" : row[column];
  };
  result.where.run = stated(columns.run);
  result.where.boot = stated(columns.boot);
  for (const auto& [name, column] : columns.versions) {
    if (!stated(column).empty()) result.where.versions[name] = row[column];
  }
  result.seconds = Seconds{columns.seconds.read(row).value_or(0)};
  result.gbps = columns.gbps.read(row);
  if (const auto latency = columns.latency.read(row)) result.latency = Seconds{*latency};
  result.bytes = std::llround(columns.size.read(row).value_or(0));
  return result;
}

}  // namespace

void read_result_table(std::string_view text, const ImportOptions& options, RunBuilder& builder) {
  CsvTable table{text, {headings(Heading::case_name), headings(Heading::outcome)}};
  ResultColumns columns{table};
  const std::vector<std::string>& given = options.defaults.devices;
  if (given.empty() && !columns.devices.names_devices()) refuse_table_without_devices(table);
  // A table of hosts alone is about one device on each.
  const auto unnamed = given.size() == 2 ? PerEnd<std::string>{given[0], given[1]}
                                         : PerEnd<std::string>{"nic", "nic"};
  DateStyle dates = options.dates;
  if (!dates.order && (columns.date || columns.time))
    dates.order = date_order_of(table, [&](const CsvRow& row) { return columns.time_of(row); });
  table.for_each_row([&](const CsvRow& row) {
    if (columns.is_total(row)) return;
    SourceResult result = result_of(row, columns, unnamed);
    std::vector<std::string>& devices = result.where.devices;
    if (devices.size() == 1 && devices[0].find('/') == std::string::npos &&
        hosts_in(result.where.host).size() == 2)
      devices.push_back(devices[0]);
    if (devices.empty() && given.empty()) throw InputError("no devices");
    if (!devices.empty() && devices.size() != 2) {
      throw InputError(
          fmt::format("'{}' is not two devices, such as \"5,6\"", excerpt(join(devices, ","))));
    }
    if (const std::string time = columns.time_of(row); !time.empty()) {
      result.where.time = builder.time_in(time, dates);
    }
    builder.add(std::move(result));
  });
  TableNotes notes;
  table.note_unread_columns(notes);
  for (const FigureColumn* column : columns.figures()) notes.push_back(column->note());
  for (const std::string& note : notes) {
    if (!note.empty()) builder.warn(note);
  }
}

}  // namespace pairqual
