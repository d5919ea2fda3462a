#include "reports/text/escape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/text/text_layout.hpp"

namespace pairqual {
namespace {

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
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
  std::string valid = valid_utf8(text);
  for (const std::string_view not_xml : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = valid.find(not_xml, at)) != std::string::npos;) {
      valid.replace(at, not_xml.size(), replacement_character);
    }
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
