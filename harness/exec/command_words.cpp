#include "harness/exec/command_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/enum_names.hpp"
#include "base/errors.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"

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

std::map<std::string, std::string> variables_for(const std::map<std::string, std::string>& values) {
  std::map<std::string, std::string> variables;
  for (const auto& [name, value] : values) {
    std::string upper = "PAIRQUAL_" + name;
    std::ranges::transform(upper, upper.begin(),
                           [](unsigned char c) { return c == '-' ? '_' : std::toupper(c); });
    variables[upper] = value;
  }
  return variables;
}

bool uses_port(const std::vector<std::string>& words) {
  return join(words, " ").find("{port}") != std::string::npos;
}

bool is_placeholder(std::string_view name) {
  constexpr auto known = names(
      "initiator", "target", "initiator_host", "target_host", "initiator_logical", "target_logical",
      "out", "port", "cards", "initiator_ip", "target_ip", "initiator_position", "target_position",
      "initiator_device", "target_device", "initiator_device_port", "target_device_port");
  return contains(known, name);
}

std::vector<std::string> unknown_placeholders(const std::vector<std::string>& words) {
  const std::string text = " " + join(words, " ") + " ";
  std::vector<std::string> found;
  for (std::size_t open = text.find('{'); open != std::string::npos;
       open = text.find('{', open + 1)) {
    const std::size_t close = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-", open + 1);
    const std::string word = text.substr(open, close - open + 1);
    const bool shell_variable = text[open - 1] == '$';
    if (word.size() > 2 && word.back() == '}' && !shell_variable &&
        !is_placeholder(word.substr(1, word.size() - 2)))
      found.push_back(word);
  }
  return found;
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
