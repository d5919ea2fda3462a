// read_result_table: one result in each row.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "reports/import/sources.hpp"
#include "reports/import/sweep_columns.hpp"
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

  [[nodiscard]] bool exist() const { return first_.has_value(); }

  // Without a column of outcomes, any cell may tell of a failure. It is emptied, since it may stand
  // in place of a figure.
  std::optional<SpeltOutcome> take_problem_from(CsvRow& row) {
    std::optional<SpeltOutcome> worst;
    for (std::string& cell : row.cells) {
      const bool is_word = !means_nothing(cell) && !read_decimal(cell);
      const std::optional<SpeltOutcome> told = is_word ? outcome_in(cell) : std::nullopt;
      if (!told || told->outcome == Outcome::pass) continue;
      if (!worst || badness(told->outcome) > badness(worst->outcome)) worst = told;
      cell.clear();
    }
    return worst;
  }

  // `is_own`: pairqual wrote the table, and so the cell is a status.
  SpeltOutcome read(const CsvRow& row, bool is_own) {
    static const std::map<std::string_view, std::string_view> statuses{
        {"flaky", "fail"}, {"degraded", "pass"}, {"incomplete", "skip"}, {"untested", "skip"}};
    if (first(row).empty()) throw InputError("no outcome");
    SpeltOutcome worst = read_outcome(
        is_own && statuses.contains(first(row)) ? statuses.at(first(row)) : first(row));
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

  std::array<FigureColumn*, 7> figures() {
    return {&seconds, &gbps, &latency, &size, &rate, &p99, &longest};
  }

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
  FigureColumn rate{table, Quantity::rate};
  FigureColumn p99{table, Quantity::p99};
  FigureColumn longest{table, Quantity::longest};
  SweepColumns sweep{table};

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
  if (result.verdict.outcome != Outcome::pass || result.figures.gbps != 0) return;
  result.verdict = {Outcome::error};
  result.reason =
      "the table says that it passed, but its bandwidth is 0. If none was measured, leave the cell "
      "empty";
}

SourceFigures figures_in(const CsvRow& row, ResultColumns& columns) {
  const auto time = [&](FigureColumn& column) {
    const std::optional<double> seconds = column.read(row);
    return seconds ? std::optional{Seconds{*seconds}} : std::nullopt;
  };
  return {columns.gbps.read(row), columns.rate.read(row), time(columns.latency), time(columns.p99),
          time(columns.longest)};
}

SourceResult stated_result(const CsvRow& row, ResultColumns& columns,
                           const PerEnd<std::string>& unnamed) {
  SourceResult result{
      .case_name = std::string{columns.case_name ? row[columns.case_name] : "sweep"},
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
  result.figures = figures_in(row, columns);
  result.bytes = std::llround(columns.size.read(row).value_or(0));
  columns.sweep.read(row, result);
  return result;
}

SourceResult result_of(const CsvRow& row, ResultColumns& columns,
                       const PerEnd<std::string>& unnamed) {
  if (columns.outcome.exist()) {
    const SpeltOutcome verdict = columns.outcome.read(row, columns.sweep.is_own_table());
    SourceResult result = stated_result(row, columns, unnamed);
    result.verdict = verdict;
    overrule_zero_bandwidth(result);
    return result;
  }
  CsvRow figures = row;
  const std::optional<SpeltOutcome> problem = columns.outcome.take_problem_from(figures);
  SourceResult result = stated_result(figures, columns, unnamed);
  if (result.settings.empty() && result.variant.empty())
    throw InputError("no size and no other setting. With no column 'outcome', each row needs one");
  const SourceFigures& found = result.figures;
  const bool measured = found.gbps ? *found.gbps > 0 : found.latency > Seconds{};
  result.verdict = problem.value_or(SpeltOutcome{measured ? Outcome::pass : Outcome::skip});
  if (result.reason.empty())
    result.reason = problem ? "a cell of its row says so" : "its row has no figure above 0";
  return result;
}

// A figure counts as a pass only if no other column may say that it is none.
void check_for_unread_outcomes(const CsvTable& table) {
  static const RE2 outcome{
      R"((?i)pass|fail|err|succe|result|status|outcome|verdict|exit|wrong|valid|\b(?:ok|rc)\b)"};
  for (const std::size_t column : table.unread_columns()) {
    if (!RE2::PartialMatch(for_re2(table.header()[column]), outcome)) continue;
    throw LineError(
        table.header().line,
        fmt::format("no column 'outcome'. If '{}' holds the outcomes, give it that name",
                    table.name_of(column)));
  }
}

}  // namespace

void read_result_table(std::string_view text, const ImportOptions& options, RunBuilder& builder) {
  CsvTable table{text, {headings(Heading::case_name), headings(Heading::outcome)}, is_sweep_header};
  ResultColumns columns{table};
  if (!columns.outcome.exist()) check_for_unread_outcomes(table);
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
  if (!columns.outcome.exist())
    notes.emplace_back("it has no column 'outcome', so a row with a figure counts as a pass");
  if (!totals.empty()) notes.push_back(fmt::format("left out {} as totals", lines_phrase(totals)));
  for (const FigureColumn* column : columns.figures()) notes.push_back(column->note());
  for (const std::string& note : notes) {
    if (!note.empty()) builder.warn(note);
  }
}

}  // namespace pairqual
