#include "reports/text/escape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

// The length of the character that the text starts with, or 0 if that is not well formed.
std::size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return 1;
  const std::size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc0 || first > 0xf4 || text.size() < length) return 0;
  std::uint32_t code = first & (0x7fU >> length);
  for (const char c : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool allowed = (code < 0xd800 || code > 0xdfff) && code != 0xfffe && code != 0xffff;
  return allowed && code >= least.at(length) && code <= 0x10ffff ? length : 0;
}

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

// Hosting sites turn these into links, mentions and references even when they are escaped.
bool looks_like_link(const std::string& word) {
  return word.find_first_of("@#") != std::string::npos || word.find("://") != std::string::npos ||
         lower_case(word).find("www.") != std::string::npos;
}

std::string markdown_word(const std::string& word) {
  const bool link = looks_like_link(word);
  if (link && word.find_first_of("`|") == std::string::npos) return "`" + word + "`";
  std::string escaped;
  for (std::size_t index = 0; index < word.size(); ++index) {
    const char c = word[index];
    const bool inside = index > 0 && index + 1 < word.size() && is_alphanumeric(word[index - 1]) &&
                        is_alphanumeric(word[index + 1]);
    if (is_one_of(c, "\\`*[]<|&~$#") || (c == '_' && !inside) || (link && is_one_of(c, ":."))) {
      escaped += '\\';
    }
    escaped += c;
    if (c == '@') escaped += "&#8288;";  // a word joiner, which cannot be seen
  }
  return escaped;
}

}  // namespace

std::string clean_text(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    valid += length == 0 ? "\xef\xbf\xbd" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return printable(valid);
}

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : clean_text(text)) {
    if (is_one_of(c, "<>&\"'")) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string markdown_text(std::string_view text) {
  std::vector<std::string> words = split(one_line(clean_text(trim(text))), ' ');
  std::ranges::transform(words, words.begin(), markdown_word);
  std::string line = join(words, " ");
  // What would open a list, a quotation or a rule at the start of a line.
  const std::size_t first = line.find_first_not_of("0123456789");
  if (first == std::string::npos) return line;
  const bool ends_word = first + 1 == line.size() || line[first + 1] == ' ';
  if (first == 0 ? is_one_of(line[0], ">+-=") : is_one_of(line[first], ".)") && ends_word) {
    line.insert(first, "\\");
  }
  return line;
}

std::string markdown_block(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::size_t longest = 2;
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return fmt::format("{0}\n{1}\n{0}\n", std::string(longest + 1, '`'), clean_text(text));
}

std::string csv_field(std::string_view text) {
  std::string field = one_line(clean_text(text));
  if (const std::string_view content = trim(field);
      !content.empty() && is_one_of(content.front(), "=+-@")) {
    field.insert(0, "'");
  }
  // Some spreadsheets split at semicolons too.
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  return fmt::format("\"{}\"", join(split(field, '"'), "\"\""));
}

std::string metric_label(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : one_line(clean_text(text))) {
    if (c == '\\' || c == '"') quoted += '\\';
    quoted += c;
  }
  return quoted + "\"";
}

}  // namespace pairqual
