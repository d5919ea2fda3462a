#include "reports/import/sweep_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/regex.hpp"
#include "base/text.hpp"
#include "reports/input/re2_text.hpp"

namespace pairqual {
namespace {

// The names are those of --vary.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> setting_headings{{
    {"mtu", "(?:path|active)?mtu(?:b|bytes)?"},
    {"qps", "(?:n|num|number|numberof|numof)?(?:qps|queuepairs)|numqp|qp(?:count|num)"},
    {"depth", "(?:tx|queue|sq)?depth"},
    {"tclass", "tclass|trafficclass"},
    {"sl", "sl|servicelevel"},
    {"gid-index", "gid(?:index|idx)?"},
}};

// Empty if the heading is that of no setting.
std::string_view setting_named(const std::string& heading) {
  static const RE2 marks{"[[:punct:][:space:]]+"};
  static const BuiltInRegexSet forms{texts_of(
      setting_headings, [](const auto& one) { return fmt::format("^(?:{})$", one.second); })};
  std::string key = lower_case(heading);
  RE2::GlobalReplace(&key, marks, "");
  const std::vector<int> found = forms.matches(key);
  return found.empty() ? "" : setting_headings.at(found[0]).first;
}

// As Variant::text() writes it. Empty for any other text.
Variant::Values values_in(std::string_view text) {
  static const RE2 value{R"(((?:[^=,\\]|\\.)+)=((?:[^,\\]|\\.)*)(?:,|$))"};
  static const RE2 escaped{R"(\\(.))"};
  Variant::Values values;
  auto rest = for_re2(text);
  for (std::string name, word; RE2::Consume(&rest, value, &name, &word);) {
    for (std::string* part : {&name, &word}) RE2::GlobalReplace(part, escaped, R"(\1)");
    values[name] = word;
  }
  return rest.empty() ? values : Variant::Values{};
}

}  // namespace

bool is_sweep_header(const CsvRow& row) {
  const auto is_figure = [](const std::string& cell) {
    return FigureColumn::is_heading_of(Quantity::bandwidth, cell) ||
           FigureColumn::is_heading_of(Quantity::latency, cell);
  };
  const auto is_setting = [](const std::string& cell) {
    return FigureColumn::is_heading_of(Quantity::size, cell) || !setting_named(cell).empty();
  };
  return row.cells.size() > 1 && std::ranges::any_of(row.cells, is_figure) &&
         std::ranges::any_of(row.cells, is_setting);
}

SweepColumns::SweepColumns(CsvTable& table) {
  take_own_columns(table);
  for (const std::size_t column : table.unread_columns()) {
    const std::string name{setting_named(table.header().cells[column])};
    if (name.empty()) continue;
    // A second column of one setting stays unread, and is named in a warning.
    if (std::ranges::find(settings_, name, &Setting::name) == settings_.end())
      settings_.push_back({name, column, FigureColumn{table, column}});
  }
}

// Another table's `variant` may hold anything, such as "debug".
void SweepColumns::take_own_columns(CsvTable& table) {
  const std::vector<std::size_t> found = table.unread_named({"variant"});
  if (found.size() != 1) return;
  std::set<std::string> texts;
  table.for_each_row([&](const CsvRow& row) { texts.emplace(row[found[0]]); });
  texts.erase("");
  ColumnNames names;
  for (const std::string& text : texts) {
    const Variant::Values values = values_in(text);
    if (values.empty()) return;
    for (const auto& value : values) add_once(names, value.first);
  }
  if (names.empty()) return;
  variant_ = table.take(found[0]);
  synthetic_ = table.column({"synthetic"});
  for (const std::string& name : names) {
    for (const std::size_t column : table.unread_named({name, "vary." + name})) table.take(column);
  }
}

void SweepColumns::read(const CsvRow& row, SourceResult& result) {
  if (result.bytes > 0) result.settings["size"] = std::to_string(result.bytes);
  for (Setting& setting : settings_) {
    const std::string_view cell = row[setting.column];
    if (means_nothing(cell)) continue;
    // A spreadsheet may have made 4,096 or 4096.0 of it.
    const std::optional<double> number = setting.number.read(row);
    result.settings[setting.name] = number ? fmt::format("{}", *number) : std::string{cell};
  }
  result.variant = values_in(row[variant_]);
  result.synthetic = lower_case(row[synthetic_]) == "true";
}

}  // namespace pairqual
