// Small string helpers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pairqual {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// Keeps empty parts. An empty text has no parts.
std::vector<std::string> split(std::string_view text, char separator);

template <class Strings>
std::string join(const Strings& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// The whole text as a number, with no sign, space or suffix.
std::optional<std::uint64_t> to_number(std::string_view text, int base = 10);

// Shell-style matching with *, ? and [...].
bool glob_matches(const std::string& pattern, const std::string& text);

// Orders digit runs by value, so that mlx5_2 comes before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

// "1 request", "2 requests".
std::string count_of(std::uint64_t count, std::string_view noun);

// One word of a POSIX shell command, quoted only when it has to be.
std::string shell_word(std::string_view text);

// Spells out control characters, so that users' text cannot drive a terminal. Keeps line feeds.
std::string printable(std::string_view text);

std::string to_hex(std::span<const std::byte> bytes);

}  // namespace pairqual
