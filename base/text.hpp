// Small string helpers.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pairqual {

inline constexpr std::string_view replacement_character = "\uFFFD";

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
bool is_alphanumeric(char c);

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

// One text for each item.
std::vector<std::string> texts_of(const auto& items, const auto& text_of) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.emplace_back(std::invoke(text_of, item));
  return texts;
}

// Unless it is there already.
void add_once(std::vector<std::string>& texts, std::string_view text);

// "a, b, c, d and 12 more". One item past `limit` is named, since that is as short as counting it.
std::string short_list(std::span<const std::string> items, std::size_t limit = 4,
                       std::string_view separator = ", ");
// The same for a sentence: "a and b", "a, b and c", "a, b, c and 4 more".
std::string list_in_words(std::span<const std::string> items, std::size_t limit);

// The whole text as a number, with no sign, space or suffix.
std::optional<std::uint64_t> to_number(std::string_view text, int base = 10);

// Shell-style matching with *, ? and [...].
bool glob_matches(const std::string& pattern, const std::string& text);
bool has_wildcard(std::string_view text);

// Orders digit runs by value, so that mlx5_2 comes before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

// "1 request", "2 requests".
std::string count_of(std::uint64_t count, std::string_view noun);

// One word of a POSIX shell command, quoted only when it has to be.
std::string shell_word(std::string_view text);

// With the replacement character for each byte that is not part of a UTF-8 character.
std::string valid_utf8(std::string_view text);

// Spells out control characters, so that users' text cannot drive a terminal. Keeps line feeds.
std::string printable(std::string_view text);

std::string to_hex(std::span<const std::byte> bytes);

}  // namespace pairqual
