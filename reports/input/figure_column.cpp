#include "reports/input/figure_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/input/columns.hpp"
#include "reports/input/re2_text.hpp"
#include "reports/input/spellings.hpp"

namespace pairqual {
namespace {

struct QuantityWords {
  std::string_view strict;  // headings whose cells must be clear
  std::string_view names;   // a pattern of the words before a unit
  std::string_view example;
};

constexpr std::array<QuantityWords, 7> quantity_words{{
    {"gbps", "bandwidth|bw|throughput|busbw|algbw|带宽", "Gb/s or GB/s"},
    {"seconds,duration,duration (s),elapsed", "duration|elapsed(?:.?time)?|run.?time|time|耗时",
     "s or ms"},
    {"", "latency|lat|t.typical|t.avg|p50|median|时延|延迟", "us or ms"},
    {"", "(?:(?:message|msg|transfer).?)?size", "B or KiB"},
    {"", "(?:message|msg).?rate", "Mpps"},
    {"", "(?:lat(?:ency)?.?)?(?:p99|99(?:th|%)(?:.?percentile)?)(?:.?lat(?:ency)?)?", "us or ms"},
    {"", "(?:(?:lat(?:ency)?|t).?)?max(?:imum)?(?:.?lat(?:ency)?)?", "us or ms"},
}};

double multiplier(const std::string& prefix, double base) {
  if (prefix.empty()) return 1;
  return std::pow(base, 1 + std::string_view{"kmgt"}.find(lower_case(prefix)[0]));
}

// Only its letter case tells Gb/s from GB/s, so gb/s and GB/S may be either.
std::optional<double> gbps_per(const std::string& unit) {
  static const RE2 form{R"((?i)([kmgt]?)(i?)(b|bits?|bytes?)[ _]?(ps|(?:/|per|_)[ _]?s(?:ec)?))"};
  std::string prefix;
  std::string binary;
  std::string what;
  std::string per;
  if (!RE2::FullMatch(unit, form, &prefix, &binary, &what, &per)) return std::nullopt;
  bool bytes = what == "B" || lower_case(what).starts_with("byte");
  const bool case_is_lost = unit == lower_case(unit) || per.find('S') != std::string::npos;
  if (what.size() == 1 && case_is_lost) {
    if (binary.empty() && lower_case(per) != "ps") return std::nullopt;
    bytes = !binary.empty();
  }
  return multiplier(prefix, binary.empty() ? 1000 : 1024) * (bytes ? 8 : 1) / 1e9;
}

std::optional<double> seconds_in(const std::string& unit) {
  static const RE2 form{
      R"((n|nano|u|µ|μ|micro|m|milli|)(?:s|secs?|seconds?)|(min|h)(?:ute|our)?s?)"};
  std::string prefix;
  std::string longer;
  if (!RE2::FullMatch(lower_case(unit), form, &prefix, &longer)) return std::nullopt;
  if (!longer.empty()) return longer == "h" ? 3600 : 60;
  if (prefix.empty()) return 1;
  if (prefix == "m" || prefix == "milli") return 1e-3;
  return prefix[0] == 'n' ? 1e-9 : 1e-6;
}

// Sizes are binary, as in every flag.
std::optional<double> bytes_in(const std::string& unit) {
  static const RE2 form{R"((?i)([kmgt]?)(?:i?b|i?bytes?)?)"};
  std::string prefix;
  if (unit.empty() || !RE2::FullMatch(unit, form, &prefix)) return std::nullopt;
  return multiplier(prefix, 1024);
}

std::optional<double> mpps_per(const std::string& unit) {
  static const RE2 form{R"((?i)([km]?)(?:pps|(?:msgs?|messages|ops)/s(?:ec)?))"};
  std::string prefix;
  if (!RE2::FullMatch(unit, form, &prefix)) return std::nullopt;
  return multiplier(prefix, 1000) / 1e6;
}

std::optional<double> unit_of(Quantity quantity, const std::string& unit) {
  if (quantity == Quantity::rate) return mpps_per(unit);
  if (quantity == Quantity::bandwidth) return gbps_per(unit);
  return quantity == Quantity::size ? bytes_in(unit) : seconds_in(unit);
}

// "BW average[MB/sec]", "latency_us", "Size in KiB", "Gb/s".
const RE2& heading_form(Quantity quantity) {
  static const auto forms = transformed(quantity_words, [](const QuantityWords& words) {
    constexpr std::string_view typical = "(?:avg|average|mean|median|p50|typical)";
    return std::make_unique<RE2>(fmt::format(R"((?i)#?((?:{0}[ _.-]*)?(?:{1})(?:[ _.-]*{0})?)?)"
                                             R"((?:[ _.,:/-]+in )?[ _.,:/(\[（-]*(.*?)[ )\]）]*)",
                                             typical, words.names));
  });
  return *forms.at(static_cast<std::size_t>(quantity));
}

struct HeadingFit {
  int rank = 0;  // 2 with a unit, 1 without, and 0 for the heading of something else
  std::optional<double> unit;
};

HeadingFit fit_of(Quantity quantity, std::string_view heading) {
  std::string name;
  std::string unit;
  if (!RE2::FullMatch(for_re2(heading), heading_form(quantity), &name, &unit)) return {};
  std::erase(unit, ' ');
  const std::optional<double> known = unit_of(quantity, unit);
  // Of the units, only those of a bandwidth or a rate and `bytes` say by themselves what is
  // measured.
  const bool named = !name.empty() ||
                     (known && (quantity == Quantity::bandwidth || quantity == Quantity::rate)) ||
                     (quantity == Quantity::size && lower_case(unit) == "bytes");
  if (!named) return {};
  const bool bare = unit.empty() && quantity != Quantity::duration;
  return {known ? 2 : static_cast<int>(bare), known};
}

struct WrittenFigure {
  std::string number;  // without the spaces or apostrophes that group its digits
  std::string unit;
};

WrittenFigure written_figure(std::string_view cell) {
  static const RE2 form{R"(\+?([\d.,]+(?:[eE][+-]?\d+)?) ?(.*))"};
  static const RE2 group{R"((\d)[ '’\x{202f}](\d\d\d))"};
  std::string plain{cell};
  for (int pass = 0; pass < 2; ++pass) RE2::GlobalReplace(&plain, group, R"(\1\2)");
  WrittenFigure figure;
  RE2::FullMatch(plain, form, &figure.number, &figure.unit);
  return figure;
}

// 1,234 is either a little more than one, or more than a thousand.
bool may_be_grouped(const std::string& number) {
  static const RE2 grouped{R"([1-9]\d{0,2}(?:(?:,\d\d\d)+|(?:\.\d\d\d)+))"};
  return RE2::FullMatch(number, grouped);
}

char decimal_mark_of(const std::string& number) {
  const std::size_t last = number.find_last_of(".,");
  if (last == std::string::npos) return 0;
  if (!may_be_grouped(number)) return number[last];
  if (std::ranges::count(number, number[last]) == 1) return 0;
  return number[last] == ',' ? '.' : ',';
}

}  // namespace

FigureColumn::FigureColumn(CsvTable& table, Quantity quantity) : quantity_{quantity} {
  const QuantityWords& words = quantity_words.at(static_cast<std::size_t>(quantity));
  column_ = table.column(split(words.strict, ','));
  strict_ = column_.has_value();
  if (strict_) {
    heading_ = table.header()[column_];
    unit_ = unit_of(quantity, heading_).value_or(1);
    return;
  }
  HeadingFit best;
  for (const std::size_t position : table.unread_columns()) {
    const HeadingFit fit = fit_of(quantity, table.header()[position]);
    if (fit.rank <= best.rank) continue;
    best = fit;
    column_ = position;
  }
  unit_ = best.unit;
  if (!column_) return;
  heading_ = table.header()[table.take(column_)];
  if (quantity == Quantity::size && !unit_) unit_ = 1;
  table.for_each_row([&](const CsvRow& row) {
    if (decimal_mark_ == 0) decimal_mark_ = decimal_mark_of(written_figure(row[column_]).number);
  });
}

FigureColumn::FigureColumn(CsvTable& table, std::size_t column)
    : quantity_{Quantity::size},
      column_{table.take(column)},
      heading_{table.header()[column]},
      unit_{1} {}

bool FigureColumn::is_heading_of(Quantity quantity, std::string_view heading) {
  return fit_of(quantity, heading).rank > 0;
}

std::optional<double> FigureColumn::figure_in(std::string_view cell) const {
  auto [number, own_unit] = written_figure(cell);
  const std::optional<double> unit = own_unit.empty() ? unit_ : unit_of(quantity_, own_unit);
  // That nothing moved is clear in any unit.
  if (quantity_ == Quantity::bandwidth && read_decimal(number) == 0 &&
      (own_unit.empty() || lower_case(own_unit).ends_with("/s")))
    return 0;
  if (!unit) return std::nullopt;
  if (may_be_grouped(number)) {
    const char mark = number[number.size() - 4];
    const bool whole = quantity_ == Quantity::size && *unit == 1;
    if (whole || (decimal_mark_ != 0 && mark != decimal_mark_)) {
      std::erase(number, mark);
    } else if (decimal_mark_ == 0 && mark == ',') {
      return std::nullopt;
    }
  }
  const std::optional<double> value = read_decimal(number);
  constexpr double largest = 1e15;
  if (!value || *value * *unit > largest) return std::nullopt;
  // Without the noise that a binary factor leaves in the last digit.
  return read_decimal(fmt::format("{:.15g}", *value * *unit));
}

std::optional<double> FigureColumn::read(const CsvRow& row) {
  const std::string_view cell = row[column_];
  if (means_nothing(cell)) return std::nullopt;
  if (strict_ && quantity_ == Quantity::duration) return read_seconds(cell).count();
  if (const auto number = strict_ ? read_decimal(cell) : std::nullopt)
    return *number * unit_.value_or(1);
  if (const auto figure = figure_in(cell)) return figure;
  if (strict_) throw InputError(fmt::format("gbps '{}' is not a number", excerpt(cell)));
  unclear_lines_.push_back(row.line);
  return std::nullopt;
}

std::string FigureColumn::note() const {
  if (unclear_lines_.empty()) return {};
  const std::string_view example = quantity_words.at(static_cast<std::size_t>(quantity_)).example;
  return fmt::format("ignored the column '{}' in {}: {}", excerpt(heading_),
                     lines_phrase(unclear_lines_),
                     unit_ ? "write a plain number, such as 1234.5"
                           : fmt::format("add a unit to the heading, such as {}", example));
}

}  // namespace pairqual
