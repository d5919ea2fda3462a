#include "reports/text/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "reports/text/escape.hpp"

namespace pairqual {
namespace {

std::string fill_lines(std::string_view lead, const std::vector<std::string>& words,
                       std::size_t width, std::string_view continuation) {
  const std::size_t indent = columns_of(lead);
  std::string filled{lead};
  std::size_t column = indent;
  for (const std::string& word : words) {
    if (word.empty()) continue;
    if (column > indent && column + 1 + columns_of(word) + continuation.size() > width) {
      filled.append(continuation).append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      filled += ' ';
      ++column;
    }
    filled += word;
    column += columns_of(word);
  }
  return filled + "\n";
}

// Splits at the spaces that a shell would, but keeps a flag with its value.
std::vector<std::string> command_parts(std::string_view command) {
  std::vector<std::string> parts{""};
  bool quoted = false;
  for (std::size_t index = 0; index < command.size(); ++index) {
    const char c = command[index];
    std::string& part = parts.back();
    const bool before_value = part.starts_with("--") && part.find(' ') == std::string::npos &&
                              !command.substr(index).starts_with(" -");
    if (c == ' ' && !quoted && !before_value) {
      parts.emplace_back();
      continue;
    }
    part += c;
    if (c == '\'') quoted = !quoted;
    if (c == '\\' && !quoted && index + 1 < command.size()) part += command[++index];
  }
  return parts;
}

}  // namespace

std::string one_line(std::string_view text) {
  return join(split(printable(text), '\n'), "\\x0a");
}

std::size_t columns_of(std::string_view text) {
  return std::ranges::count_if(
      text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; });
}

std::string pad_right(std::string_view text, std::size_t columns) {
  return std::string{text}.append(columns - std::min(columns, columns_of(text)), ' ');
}

std::string paragraph(std::string_view lead, std::string_view text, std::size_t width) {
  std::string flowing = printable(text);
  std::ranges::replace(flowing, '\n', ' ');
  std::vector<std::string> words;
  bool after_flag = false;
  for (const std::string& word : split(flowing, ' ')) {
    const bool flag = word.starts_with("--");
    (after_flag && !flag ? words.back() += ' ' : words.emplace_back()) += word;
    after_flag = flag;
  }
  return fill_lines(lead, words, width, "");
}

std::string pasteable(std::string_view command) {
  if (one_line(clean_text(command)) == command) return std::string{command};
  // Such bytes stand only inside single quotes, which are closed around them.
  std::string spelt;
  bool open = false;
  for (const char c : command) {
    const bool plain = c >= ' ' && c <= '~';
    if (plain == open) spelt += open ? "''" : "'$'";
    open = !plain;
    spelt += plain ? std::string{c} : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return spelt;
}

std::string command_paragraph(std::string_view lead, std::string_view command, std::size_t width) {
  return fill_lines(lead, command_parts(pasteable(command)), width, " \\");
}

std::string text_and_command(std::string_view lead, std::string_view text, std::string_view command,
                             std::size_t width) {
  if (command.empty()) return paragraph(lead, text, width);
  if (text.empty()) return command_paragraph(lead, command, width);
  return paragraph(lead, text, width) +
         command_paragraph(std::string(columns_of(lead) + 2, ' '), command, width);
}

std::string aligned_rows(std::string_view lead, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], columns_of(one_line(row[column])));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line{lead};
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += pad_right(one_line(row[column]), widths[column] + 2);
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return table;
}

}  // namespace pairqual
