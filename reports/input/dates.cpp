#include "reports/input/dates.hpp"

#include <fmt/core.h>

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

constexpr std::string_view digits = "0123456789";

std::string_view take_while(std::string_view& text, std::string_view allowed) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(taken.size());
  return taken;
}

// The position in `all` of the name that `word` spells or shortens.
std::optional<std::size_t> find_name(std::string_view word, std::span<const std::string_view> all) {
  const auto found = std::ranges::find_if(
      all, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return found == all.end() ? std::nullopt : std::optional<std::size_t>{found - all.begin()};
}

struct DateParts {
  std::vector<std::string_view> numbers;
  std::optional<std::size_t> named_month;  // from 0
};

std::optional<DateParts> split_date(std::string_view text) {
  constexpr auto months = names("january", "february", "march", "april", "may", "june", "july",
                                "august", "september", "october", "november", "december");
  constexpr auto fillers = names("monday", "tuesday", "wednesday", "thursday", "friday", "saturday",
                                 "sunday", "t", "at", "of", "st", "nd", "rd", "th");
  DateParts parts;
  while (!text.empty()) {
    if (const auto number = take_while(text, digits); !number.empty()) {
      parts.numbers.push_back(number);
    } else if (const auto word = take_while(text, "abcdefghijklmnopqrstuvwxyz"); !word.empty()) {
      if (const auto month = find_name(word, months); month && !parts.named_month) {
        parts.named_month = month;
      } else if (!find_name(word, fillers) && std::ranges::count(fillers, word) == 0) {
        return std::nullopt;
      }
    } else if (take_while(text, " ,./-_年月日").empty()) {
      return std::nullopt;
    }
  }
  return parts;
}

std::optional<chrono::sys_days> make_date(std::string_view year, std::string_view month,
                                          std::string_view day) {
  if ((year.size() != 2 && year.size() != 4) || month.size() > 2 || day.size() > 2) return {};
  const auto number = [](std::string_view text) { return static_cast<int>(*to_number(text)); };
  const auto date =
      chrono::year{number(year) + (year.size() == 2 ? 2000 : 0)} / number(month) / number(day);
  return date.ok() ? std::optional{chrono::sys_days{date}} : std::nullopt;
}

std::optional<chrono::sys_days> read_date(std::string_view text, DateOrder order) {
  const auto parts = split_date(text);
  if (!parts || parts->numbers.size() != (parts->named_month ? 2 : 3)) return std::nullopt;
  const std::vector<std::string_view>& n = parts->numbers;
  const bool year_first = n[0].size() == 4;
  if (parts->named_month) {
    const std::string month = std::to_string(*parts->named_month + 1);
    return year_first ? make_date(n[0], month, n[1]) : make_date(n[1], month, n[0]);
  }
  if (year_first) return make_date(n[0], n[1], n[2]);
  const bool dotted = std::ranges::count(text, '.') >= 2;
  // 26-11-03 may start with its year; 11/3/26 and 03.11.26 do not.
  if (n[2].size() == 2 && !dotted && text.find('/') == std::string_view::npos) return std::nullopt;
  return dotted || order == DateOrder::day_first ? make_date(n[2], n[1], n[0])
                                                 : make_date(n[2], n[0], n[1]);
}

// Takes "8:30", "08:30:00.25" or "8:30:00 pm" off the front.
std::optional<chrono::microseconds> take_clock(std::string_view& text) {
  const std::vector<std::string> parts = split(take_while(text, "0123456789:"), ':');
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  auto hour = to_number(parts[0]);
  const auto minute = to_number(parts[1]);
  const auto second = to_number(parts.size() == 3 ? parts[2] : "0");
  if (!hour || *hour > 23 || !minute || *minute > 59 || !second || *second > 60) return {};
  std::string decimals;
  if (parts.size() == 3 && !take_while(text, ".,").empty()) decimals = take_while(text, digits);
  decimals.resize(6, '0');
  take_while(text, " \u00A0\u202F");
  if (text.starts_with("am") || text.starts_with("pm")) {
    if (*hour < 1 || *hour > 12) return std::nullopt;
    hour = *hour % 12 + (text.front() == 'p' ? 12 : 0);
    text.remove_prefix(2);
  }
  return chrono::seconds{(*hour * 60 + *minute) * 60 + *second} +
         chrono::microseconds{*to_number(decimals)};
}

// 20261103 and 20261103T083000Z, with their separators put back.
std::string expanded(std::string text) {
  const std::size_t leading = std::min(text.find_first_not_of(digits), text.size());
  if (leading == 14) text.insert(8, "t");
  if (leading != 8 && leading != 14) return text;
  if (text.size() >= 15 && to_number(text.substr(9, 6))) text.insert(13, ":").insert(11, ":");
  return text.insert(6, "-").insert(4, "-");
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

// A time that states no zone comes back as if it were in UTC.
std::optional<WrittenTime> read_in_order(std::string_view written, DateOrder order) {
  if (const auto time = parse_time(written)) return WrittenTime{*time};
  if (const auto time = read_count(written)) return time;
  const std::string text = expanded(lower_case(trim(written)));
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    const auto date = read_date(text, order);
    return date ? std::optional{WrittenTime{*date, false, false}} : std::nullopt;
  }
  if (colon == 0) return std::nullopt;
  std::string date_text = text.substr(0, text.find_last_not_of(digits, colon - 1) + 1);
  std::string_view rest = std::string_view{text}.substr(date_text.size());
  const auto clock = take_clock(rest);
  rest = trim(rest);
  // date(1) puts the year last.
  if (const std::string_view last = rest.substr(rest.rfind(' ') + 1);
      last.size() == 4 && to_number(last)) {
    date_text += last;
    rest = trim(rest.substr(0, rest.size() - last.size()));
  }
  const auto offset = rest.empty() ? chrono::minutes{0} : read_utc_offset(rest);
  const auto date = read_date(date_text, order);
  if (!date || !clock || !offset) return std::nullopt;
  return WrittenTime{*date + *clock - *offset, true, !rest.empty()};
}

}  // namespace

WrittenTime read_time(std::string_view text, const DateStyle& style) {
  auto read = read_in_order(text, style.order.value_or(DateOrder::day_first));
  if (const auto other = style.order ? std::nullopt : read_in_order(text, DateOrder::month_first)) {
    if (read && read->time != other->time) {
      throw InputError(fmt::format(
          "'{}' may start with the day or the month; write YYYY-MM-DD, or give --date-order",
          excerpt(text)));
    }
    read = other;
  }
  if (!read) {
    throw InputError(fmt::format("'{}' is not a time{}, such as 2026-11-03 08:30:00 +08:00",
                                 excerpt(text),
                                 style.order ? fmt::format(" ({})", name_of(*style.order)) : ""));
  }
  if (!read->has_zone) read->time -= style.utc_offset.value_or(chrono::minutes{0});
  return *read;
}

std::optional<DateOrder> date_order_shown_by(std::string_view text) {
  const bool day_first = read_in_order(text, DateOrder::day_first).has_value();
  if (day_first == read_in_order(text, DateOrder::month_first).has_value()) return std::nullopt;
  return day_first ? DateOrder::day_first : DateOrder::month_first;
}

std::optional<chrono::minutes> read_utc_offset(std::string_view text) {
  std::string offset = lower_case(trim(text));
  if (offset == "z" || offset == "utc" || offset == "gmt") return chrono::minutes{0};
  if (offset.starts_with("utc") || offset.starts_with("gmt")) offset.erase(0, 3);
  if (!offset.starts_with('+') && !offset.starts_with('-')) return std::nullopt;
  std::erase(offset, ':');
  const auto number = to_number(std::string_view{offset}.substr(1));
  if (!number || offset.size() > 5) return std::nullopt;
  const auto hhmm = static_cast<int>(offset.size() <= 3 ? *number * 100 : *number);
  if (hhmm > 1400 || hhmm % 100 > 59) return std::nullopt;
  return chrono::minutes{(offset.front() == '-' ? -1 : 1) * (hhmm / 100 * 60 + hhmm % 100)};
}

}  // namespace pairqual
