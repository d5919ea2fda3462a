// read_result_table: one result in each row.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/figure_column.hpp"
#include "reports/input/re2_text.hpp"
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

// Where columns such as `result` and `status` disagree, the worse outcome counts.
class OutcomeColumns {
 public:
  explicit OutcomeColumns(CsvTable& table)
      : table_{table},
        first_{table.column(headings(Heading::outcome))},
        others_{table.unread_named(headings(Heading::outcome))} {
    for (const std::size_t column : others_) table.take(column);
  }

  [[nodiscard]] std::string_view first(const CsvRow& row) const { return row[first_]; }

  SpeltOutcome read(const CsvRow& row) {
    if (first(row).empty()) throw InputError("no outcome");
    SpeltOutcome worst = read_outcome(first(row));
    for (const std::size_t column : others_) {
      if (means_nothing(row[column])) continue;
      const std::optional<SpeltOutcome> other = outcome_in(row[column]);
      if (!other) {
        unclear_[column].push_back(row.line);
      } else if (other->outcome != worst.outcome) {
        disputed_.push_back(row.line);
        if (badness(other->outcome) > badness(worst.outcome)) worst = *other;
      }
    }
    return worst;
  }

  void add_notes(TableNotes& notes) const {
    for (const auto& [column, lines] : unclear_) {
      notes.push_back(fmt::format("ignored the column '{}' in {}: it holds no outcome",
                                  table_.name_of(column), lines_phrase(lines)));
    }
    if (disputed_.empty()) return;
    notes.push_back(
        fmt::format("two outcomes disagree in {}; the worse one counts", lines_phrase(disputed_)));
  }

 private:
  static std::ptrdiff_t badness(Outcome outcome) {
    using enum Outcome;
    constexpr std::array order{pass, not_applicable, skip, error, fail};
    return std::ranges::find(order, outcome) - order.begin();
  }

  std::optional<SpeltOutcome> outcome_in(std::string_view cell) {
    static const RE2 unfinished{
        "(?i)aborted|killed|interrupted|preempted|incomplete|running|pending|node.fail"};
    const auto [known, is_new] = spellings_.try_emplace(std::string{cell});
    try {
      if (is_new)
        known->second = read_outcome(RE2::FullMatch(for_re2(cell), unfinished) ? "skip" : cell);
    } catch (const InputError&) {  // such as "completed", which is about the job
    }
    return known->second;
  }

  const CsvTable& table_;
  CsvColumn first_;
  std::vector<std::size_t> others_;
  std::map<std::string, std::optional<SpeltOutcome>> spellings_;
  std::map<std::size_t, std::vector<std::size_t>> unclear_;  // lines, by the column
  std::vector<std::size_t> disputed_;
};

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
  OutcomeColumns outcome{table};
  CsvColumn date = table.column(headings(Heading::date));
  CsvColumn time = table.column(headings(Heading::time));
  CsvColumn run = table.column(headings(Heading::run));
  CsvColumn boot = table.column(headings(Heading::boot));
  CsvColumn reason = table.column(headings(Heading::reason));
  std::map<std::string, std::size_t> versions = version_columns(table);
  FigureColumn seconds{table, Quantity::duration};
  FigureColumn gbps{table, Quantity::bandwidth};
  FigureColumn latency{table, Quantity::latency};
  FigureColumn size{table, Quantity::size};

  // A spreadsheet may keep the date and the time of day apart.
  [[nodiscard]] std::string time_of(const CsvRow& row) const {
    const std::string_view day = means_nothing(row[date]) ? "" : row[date];
    const std::string_view clock = means_nothing(row[time]) ? "" : row[time];
    if (day.empty() || clock.empty()) return fmt::format("{}{}", day, clock);
    return clock.find(':') <= 2 ? fmt::format("{} {}", day, clock) : std::string{clock};
  }

  // A row with a case and a pair is a result, also if the case or its operation is called "sum".
  [[nodiscard]] bool is_total(const CsvRow& row) const {
    const auto is_figure = [](std::string_view cell) {
      return cell.find_first_not_of("0123456789") == std::string_view::npos;
    };
    const auto says_total = [](const std::string& cell) {
      const std::string word = lower_case(cell);
      return word == "total" || word == "totals" || word == "total:" || word == "sum";
    };
    if (!is_figure(outcome.first(row)) || std::ranges::none_of(row.cells, says_total)) return false;
    try {
      return is_figure(row[case_name]) || devices.read(row, {}).devices.size() != 2;
    } catch (const InputError&) {
      return true;
    }
  }
};

// Either no data moved or the zero only fills a cell, so it is no pass and blames no device.
void overrule_zero_bandwidth(SourceResult& result) {
  if (result.verdict.outcome != Outcome::pass || result.gbps != 0) return;
  result.verdict = {Outcome::error};
  result.reason =
      "the table says that it passed, but its bandwidth is 0. If none was measured, leave the cell "
      "empty";
}

SourceResult result_of(const CsvRow& row, ResultColumns& columns,
                       const PerEnd<std::string>& unnamed) {
  SourceResult result{.case_name = std::string{row[columns.case_name]},
                      .verdict = columns.outcome.read(row),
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
  overrule_zero_bandwidth(result);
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
  std::vector<std::size_t> totals;
  table.for_each_row([&](const CsvRow& row) {
    if (columns.is_total(row)) return totals.push_back(row.line);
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
  columns.outcome.add_notes(notes);
  if (!totals.empty()) notes.push_back(fmt::format("left out {} as totals", lines_phrase(totals)));
  for (const FigureColumn* column : columns.figures()) notes.push_back(column->note());
  for (const std::string& note : notes) {
    if (!note.empty()) builder.warn(note);
  }
}

}  // namespace pairqual
