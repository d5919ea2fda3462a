// Sizes, durations and times, as users type and read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pairqual {

using Seconds = std::chrono::duration<double>;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

constexpr std::uint64_t operator""_KiB(unsigned long long count) {
  return count << 10U;
}
constexpr std::uint64_t operator""_MiB(unsigned long long count) {
  return count << 20U;
}
constexpr std::uint64_t operator""_GiB(unsigned long long count) {
  return count << 30U;
}

// "4096", "64k", "300M", "1.5GiB". Every suffix is binary. Throws InputError.
std::uint64_t parse_size(std::string_view text);
// "1 KiB", "257 MiB", "1023 B"; one decimal where the size is not whole.
std::string format_size(std::uint64_t bytes);

// "2s", "500ms", "1.5m", "2h", "7d", "50us"; a bare number is seconds. Throws InputError.
Seconds parse_duration(std::string_view text);
// "12 ms", "2.0 s", "3.5 min".
std::string format_duration(Seconds duration);

// "66%", "0.13%", "99.7%". Only none is 0%, and only all is 100%.
std::string format_percent(double fraction);

Timestamp now_utc();
// RFC 3339, in UTC, with microseconds.
std::string format_time(Timestamp time);
// "2026-11-09 03:28:07 UTC".
std::string readable_time(Timestamp time);
// RFC 3339, with any offset and any number of decimals.
std::optional<Timestamp> parse_time(std::string_view text);
// The whole text in a format of date::parse, such as "%d.%m.%Y %H:%M". With no zone, it is UTC.
std::optional<Timestamp> parse_time(const std::string& text, const std::string& format);

}  // namespace pairqual
