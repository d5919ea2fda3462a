#include "harness/exec/command_words.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"

namespace pairqual {

std::string fill_placeholders(std::string_view word,
                              const std::map<std::string, std::string>& values) {
  std::string filled;
  while (!word.empty()) {
    const std::size_t close = word.front() == '{' ? word.find('}') : std::string_view::npos;
    const auto value = close == std::string_view::npos
                           ? values.end()
                           : values.find(std::string{word.substr(1, close - 1)});
    filled += value == values.end() ? word.substr(0, 1) : value->second;
    word.remove_prefix(value == values.end() ? 1 : close + 1);
  }
  return filled;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (const char c : text) {
    if (quote == '\0' && (c == ' ' || c == '\t' || c == '\n')) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (c == quote) {
      quote = '\0';
    } else if (quote == '\0' && (c == '\'' || c == '"')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != '\0') throw InputError(fmt::format("a {} is not closed", quote));
  if (words.empty()) throw InputError("the command is empty");
  return words;
}

}  // namespace pairqual
