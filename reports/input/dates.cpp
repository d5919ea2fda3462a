#include "reports/input/dates.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/text.hpp"
#include "reports/input/spellings.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

namespace chrono = std::chrono;

// A pattern for each of the names, whole or cut to three letters or more.
std::string whole_or_cut(std::string_view names) {
  std::vector<std::string> spellings;
  for (std::string name : split(names, ' ')) {
    for (; name.size() >= 3; name.pop_back()) spellings.push_back(name);
  }
  return join(spellings, "|");
}

// A date with its parts between slashes, and its format if the day or the month comes first.
struct PlainDate {
  std::string text;
  const char* day_first;
  const char* month_first = day_first;
};

std::optional<PlainDate> plain_date(std::string text) {
  static const RE2 month_name{fmt::format(
      "({})", whole_or_cut("january february march april may june july august september october "
                           "november december"))};
  static const RE2 filler{whole_or_cut("monday tuesday wednesday thursday friday saturday sunday") +
                          "|at|of|st|nd|rd|th|t|年|月|日"};
  static const RE2 numbers{R"([ ,./_-]*(\d+)[ ,./_-]+(\d+)(?:[ ,./_-]+(\d+))?[ ,./_-]*)"};
  std::string month;
  if (RE2::PartialMatch(text, month_name, &month)) RE2::Replace(&text, month_name, " ");
  RE2::GlobalReplace(&text, filler, " ");
  std::array<std::string, 3> n;
  if (!RE2::FullMatch(text, numbers, &n[0], &n[1], &n[2]) || n[2].empty() == month.empty()) {
    return std::nullopt;
  }
  const bool year_first = n[0].size() == 4;
  if (!month.empty()) n = {month.substr(0, 3), n[0], n[1]};
  const bool short_year = !year_first && n[2].size() == 2;
  if (short_year) n[2].insert(0, "20");
  if (!year_first && n[2].size() != 4) return std::nullopt;

  const std::string plain = join(n, "/");
  if (!month.empty()) return PlainDate{plain, year_first ? "%b/%Y/%d" : "%b/%d/%Y"};
  if (year_first) return PlainDate{plain, "%Y/%m/%d"};
  if (std::ranges::count(text, '.') >= 2) return PlainDate{plain, "%d/%m/%Y"};
  // 26-11-03 may start with its year; 11/3/26 and 03.11.26 do not.
  if (short_year && text.find('/') == std::string::npos) return std::nullopt;
  return PlainDate{plain, "%d/%m/%Y", "%m/%d/%Y"};
}

// Unix seconds or milliseconds, or a spreadsheet's count of days. Their ranges lie far apart.
std::optional<WrittenTime> read_count(std::string_view text) {
  const double count = read_decimal(text).value_or(0);
  const auto since_1970 = [](double seconds) {
    return Timestamp{chrono::round<chrono::microseconds>(Seconds{seconds})};
  };
  if (count >= 1e9 && count < 5e9) return WrittenTime{since_1970(count)};
  if (count >= 1e12 && count < 5e12) return WrittenTime{since_1970(count / 1000)};
  if (count < 36526 || count > 73051) return std::nullopt;
  constexpr double spreadsheet_day_of_1970 = 25569;
  return WrittenTime{since_1970(std::round((count - spreadsheet_day_of_1970) * 86400)),
                     count != std::floor(count), false};
}

// A time that states no zone is read as if it were in UTC.
struct Readings {
  std::optional<WrittenTime> day_first;
  std::optional<WrittenTime> month_first = day_first;
};

Readings readings_of(std::string_view written) {
  if (const auto time = parse_time(written)) return {WrittenTime{*time}};
  if (const auto time = read_count(written)) return {time};
  static const RE2 packed_clock{R"(^(\d{8})(\D?)(\d\d)(\d\d)(\d\d)(\D|$))"};
  static const RE2 packed_date{R"(^(\d{4})(\d\d)(\d\d)(\D|$))"};
  // date(1) puts the year last.
  static const RE2 from_clock{R"((\d+:\d+)(?::(\d+)(?:[.,]+(\d*))?)?[ \xa0\x{202f}]*([ap]m)?)"
                              R"(\s*(z|utc|gmt|(?:utc|gmt)?[+-][\d:]+)?\s*(\d{4})?)"};
  std::string text = lower_case(trim(written));
  RE2::Replace(&text, packed_clock, R"(\1\2 \3:\4:\5\6)");
  RE2::Replace(&text, packed_date, R"(\1-\2-\3\4)");

  std::string clock;
  std::string zone;
  const char* clock_format = "";
  if (const std::size_t colon = text.find(':'); colon != std::string::npos) {
    const std::size_t start = text.find_last_not_of("0123456789:", colon) + 1;
    std::string seconds;
    std::string decimals;
    std::string half_day;
    std::string year;
    if (!RE2::FullMatch(text.substr(start), from_clock, &clock, &seconds, &decimals, &half_day,
                        &zone, &year)) {
      return {};
    }
    clock = fmt::format(" {}:{:0>2}.{:0<6.6}{}", clock, seconds, decimals, half_day);
    clock_format = half_day.empty() ? " %H:%M:%S" : " %I:%M:%S%p";
    text = fmt::format("{} {}", text.substr(0, start), year);
  }
  const auto date = plain_date(text);
  const auto offset = zone.empty() ? chrono::minutes{0} : read_utc_offset(zone);
  if (!date || !offset) return {};
  const auto read = [&](const std::string& format) -> std::optional<WrittenTime> {
    const auto time = parse_time(date->text + clock, format + clock_format);
    if (!time) return std::nullopt;
    return WrittenTime{*time - *offset, !clock.empty(), !zone.empty()};
  };
  return {read(date->day_first), read(date->month_first)};
}

}  // namespace

WrittenTime read_time(std::string_view text, const DateStyle& style) {
  const auto [day_first, month_first] = readings_of(text);
  if (!style.order && day_first && month_first && day_first->time != month_first->time) {
    throw InputError(fmt::format(
        "'{}' may start with the day or the month; write YYYY-MM-DD, or give --date-order",
        excerpt(text)));
  }
  const DateOrder order =
      style.order.value_or(day_first ? DateOrder::day_first : DateOrder::month_first);
  auto read = order == DateOrder::day_first ? day_first : month_first;
  if (!read) {
    throw InputError(fmt::format("'{}' is not a time{}, such as 2026-11-03 08:30:00 +08:00",
                                 excerpt(text),
                                 style.order ? fmt::format(" ({})", name_of(*style.order)) : ""));
  }
  if (!read->has_zone) read->time -= style.utc_offset.value_or(chrono::minutes{0});
  return *read;
}

std::optional<DateOrder> date_order_shown_by(std::string_view text) {
  const auto [day_first, month_first] = readings_of(text);
  if (day_first.has_value() == month_first.has_value()) return std::nullopt;
  return day_first ? DateOrder::day_first : DateOrder::month_first;
}

std::optional<chrono::minutes> read_utc_offset(std::string_view text) {
  static const RE2 spelling{R"(z|utc|gmt|(?:utc|gmt)?([+-])(\d\d?):?([0-5]\d)?)"};
  std::string sign;
  std::string hours;
  std::string minutes;
  if (!RE2::FullMatch(lower_case(trim(text)), spelling, &sign, &hours, &minutes)) return {};
  const chrono::minutes offset{to_number(hours).value_or(0) * 60 + to_number(minutes).value_or(0)};
  if (offset > chrono::hours{14}) return std::nullopt;
  return sign == "-" ? -offset : offset;
}

}  // namespace pairqual
