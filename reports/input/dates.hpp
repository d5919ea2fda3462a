// Dates and times in their usual spellings. docs/import.md lists them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/enum_names.hpp"
#include "base/units.hpp"

namespace pairqual {

// Whether 03/11/2026 is in November or in March.
enum class DateOrder : std::uint8_t { day_first, month_first };
constexpr auto names_of(DateOrder) {
  return names("dmy", "mdy");
}

struct DateStyle {
  std::optional<DateOrder> order;
  std::optional<std::chrono::minutes> utc_offset;  // of times that state none; by default, UTC
};

struct WrittenTime {
  Timestamp time;
  bool has_clock = true;  // false: a date alone, read as its midnight
  bool has_zone = true;
};

// Throws InputError for what is no time, and for a date that can be read in two ways.
WrittenTime read_time(std::string_view text, const DateStyle& style = {});

// The only order in which the text is a date, if there is just one: 25/11/2026 shows day_first.
std::optional<DateOrder> date_order_shown_by(std::string_view text);

// "Z", "UTC", "+08:00", "-0500", "+8", "GMT+8".
std::optional<std::chrono::minutes> read_utc_offset(std::string_view text);

}  // namespace pairqual
