#include "base/units.hpp"

// GCC 12 wrongly warns of date::from_stream, although it is in a system header.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop
#include <fmt/compile.h>
#include <re2/re2.h>

#include <charconv>
#include <cmath>
#include <sstream>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

struct Quantity {
  double number = 0;
  std::string unit;
};

std::optional<Quantity> split_quantity(std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  Quantity quantity{.unit = lower_case(trim(text.substr(digits.size())))};
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, quantity.number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return quantity;
}

std::optional<double> bytes_per(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view{"kmgt"}.find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return {};
  return std::pow(1024.0, static_cast<double>(power + 1));
}

std::optional<double> seconds_per(std::string_view unit) {
  for (const auto& [name, seconds] : {std::pair{"", 1.0},
                                      {"us", 1e-6},
                                      {"ms", 1e-3},
                                      {"s", 1.0},
                                      {"m", 60.0},
                                      {"min", 60.0},
                                      {"h", 3600.0},
                                      {"d", 86400.0}}) {
    if (unit == name) return seconds;
  }
  return std::nullopt;
}

// A journal holds a million times as format_time writes them. Through a stream, they would make
// `report` a fifth slower.
std::optional<Timestamp> parse_own_time(std::string_view text) {
  namespace chrono = std::chrono;
  if (text.size() != 27) return std::nullopt;
  const auto at = [&](std::size_t offset, std::size_t width = 2) {
    return static_cast<int>(to_number(text.substr(offset, width)).value_or(0));
  };
  const Timestamp time = chrono::sys_days{chrono::year{at(0, 4)} / at(5) / at(8)} +
                         chrono::hours{at(11)} + chrono::minutes{at(14)} + chrono::seconds{at(17)} +
                         chrono::microseconds{at(20, 6)};
  return format_time(time) == text ? std::optional{time} : std::nullopt;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  const auto quantity = split_quantity(text);
  const auto unit = quantity ? bytes_per(quantity->unit) : std::nullopt;
  const double bytes = unit ? quantity->number * *unit : -1;
  constexpr double largest_exact = 0x1p53;
  if (bytes < 0 || bytes > largest_exact || bytes != std::floor(bytes)) {
    throw InputError(
        fmt::format("'{}' is not a whole number of bytes, such as 4096, 64K, 300M or 1GiB", text));
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  for (const auto& [unit, name] : {std::pair{1_GiB, "GiB"}, {1_MiB, "MiB"}, {1_KiB, "KiB"}}) {
    if (bytes < unit) continue;
    if (bytes % unit == 0) return fmt::format("{} {}", bytes / unit, name);
    return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit), name);
  }
  return fmt::format("{} B", bytes);
}

Seconds parse_duration(std::string_view text) {
  const auto quantity = split_quantity(text);
  const auto unit = quantity ? seconds_per(quantity->unit) : std::nullopt;
  constexpr double century = 100 * 365 * 86400.0;  // still fits a clock's 64-bit nanoseconds
  if (!unit || quantity->number * *unit > century) {
    throw InputError(fmt::format("'{}' is not a duration, such as 500ms, 2s, 5m, 1h or 7d", text));
  }
  return Seconds{quantity->number * *unit};
}

std::string format_duration(Seconds duration) {
  const double seconds = duration.count();
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string format_percent(double fraction) {
  constexpr double most_decimals = 8;
  const double percent = 100 * fraction;
  const double size = std::abs(percent);
  double decimals = 0;
  if (size > 0 && size < 9.95) decimals = 1 - std::floor(std::log10(size));
  if (size > 99 && size < 100) decimals = -std::floor(std::log10(100 - size));
  return fmt::format("{:.{}f}%", percent, static_cast<int>(std::min(decimals, most_decimals)));
}

Timestamp now_utc() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

std::string format_time(Timestamp time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z"),
                     static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::string readable_time(Timestamp time) {
  const std::string exact = format_time(time);
  return fmt::format("{} {} UTC", exact.substr(0, 10), exact.substr(11, 8));
}

std::optional<Timestamp> parse_time(std::string_view text) {
  if (const auto time = parse_own_time(text)) return time;
  static const RE2 rfc_3339{R"(\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?)"
                            R"(([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d))"};
  if (!RE2::FullMatch({text.data(), text.size()}, rfc_3339)) return std::nullopt;
  const std::size_t zone = text.find_last_of("Zz+-");
  const std::string_view clock = text.substr(11, std::min<std::size_t>(zone - 11, 15));
  const std::string_view offset = zone + 1 == text.size() ? "+0" : text.substr(zone);
  return parse_time(fmt::format("{} {}{}", text.substr(0, 10), clock, offset), "%F %T%Ez");
}

std::optional<Timestamp> parse_time(const std::string& text, const std::string& format) {
  using namespace std::chrono_literals;
  thread_local std::istringstream stream;  // costly to make
  stream.clear();
  stream.str(text);
  // Read as fields, since a time point would refuse a leap second.
  date::fields<std::chrono::microseconds> read;
  std::string zone_name;
  std::chrono::minutes offset{};
  if (!date::from_stream(stream, format.c_str(), read, &zone_name, &offset) ||
      stream.peek() != EOF || !read.ymd.ok() || read.tod.hours() > 23h ||
      read.tod.minutes() > 59min || read.tod.seconds() > 60s) {
    return std::nullopt;
  }
  return date::sys_days{read.ymd} + read.tod.to_duration() - offset;
}

}  // namespace pairqual
