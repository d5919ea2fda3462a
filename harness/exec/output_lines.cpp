#include "harness/exec/output_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/regex.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

void add_parts(std::string_view text, std::vector<std::string>& parts) {
  for (std::string& part : split(text, '\r')) {
    if (!part.empty()) parts.push_back(std::move(part));
  }
}

std::string without_returns(std::string_view text) {
  std::string whole{text};
  std::erase(whole, '\r');
  return whole;
}

// MPICH labels each block that it passes on, also one that starts in the middle of a line. Its
// label looks like an index, so no line is held back for it: "[0] a[0] b[1] c" is "ab", then "c".
std::string with_mpich_labels_resolved(std::string_view text) {
  static const BuiltInRegex label{R"(\[\d{1,6}\] )"};
  std::string resolved;
  std::string_view current;
  while (const auto next = label.find(text)) {
    const std::size_t at = next->data() - text.data();
    resolved += text.substr(0, at);
    if (*next != current) resolved.append("\r").append(*next);
    current = *next;
    text.remove_prefix(at + next->size());
  }
  return resolved.append(text);
}

// What `mpirun --tag-output` prints in place of this line of `mpirun --xml`.
std::string xml_as_tagged(std::string_view text) {
  static const BuiltInRegex markup{
      R"(</?(?:std(?:out|err|diag)|mpirun)\b[^<>]*>|&(?:#\d{1,3}|lt|gt|amp|quot);)"};
  static const BuiltInRegex rank{R"( rank="(\d+))"};
  static const std::map<std::string_view, char> named{
      {"&lt;", '<'}, {"&gt;", '>'}, {"&amp;", '&'}, {"&quot;", '"'}, {"&#010;", '\r'}};
  std::string tagged;
  while (const auto next = markup.find(text)) {
    const std::size_t at = next->data() - text.data();
    tagged += text.substr(0, at);
    if (const auto known = named.find(*next); known != named.end()) {
      tagged += known->second;
    } else if (next->starts_with('&')) {
      tagged += static_cast<char>(to_number(next->substr(2, next->size() - 3)).value_or(0));
    } else if (next->starts_with("<std")) {
      tagged += fmt::format("[{}]{}>:", rank.find(*next).value_or("mpirun"),
                            next->substr(0, next->find_first_of(" >")));
    }
    text.remove_prefix(at + next->size());
  }
  return tagged.append(text);
}

}  // namespace

// ECMA-48. A sequence that is cut off must not swallow the text after it.
bool OutputLines::is_in_escape(char c) {
  constexpr std::size_t longest_escape = 512;
  if (c == '\x1b') {
    escape_ = Escape::begun;
    escape_bytes_ = 0;
    return true;
  }
  const Escape state = std::exchange(escape_, Escape::none);
  if (state == Escape::none || c == '\n' || c == '\r' || ++escape_bytes_ > longest_escape)
    return false;
  if (state == Escape::string) {  // a window's title, or a link's address
    if (c != '\a') escape_ = state;
  } else if (c < ' ' || c > '~') {
    return false;
  } else if (state == Escape::control) {
    if (c < '@') escape_ = state;
    // The cursor goes to another place, where new text starts.
    if (std::string_view{"ABEFGHf"}.find(c) != std::string_view::npos) line_ += '\r';
  } else if (c < '0') {
    escape_ = state;
  } else if (escape_bytes_ == 1 && (c == '[' || c == ']')) {
    escape_ = c == '[' ? Escape::control : Escape::string;
  }
  return true;
}

// Any other byte that can be seen is added to the line.
bool OutputLines::ends_line(char c) {
  if ((c == '\x1b' || escape_ != Escape::none) && is_in_escape(c)) return false;
  if (c != '\n' && c != '\0' && c != '\a') line_ += c == '\b' ? '\r' : c;
  return c == '\n';
}

void OutputLines::add(std::string_view bytes, const Sink& sink) {
  for (const char c : bytes) {
    if (ends_line(c)) {
      give(line_, sink);
      line_.clear();
    }
    if (line_.size() >= longest_line) cut_long_line(sink);
  }
}

void OutputLines::cut_long_line(const Sink& sink) {
  const std::size_t last_return = line_.rfind('\r');
  if (last_return != std::string::npos && last_return >= longest_line / 2) {
    give(std::string_view{line_}.substr(0, last_return), sink);
    line_.erase(0, last_return);
  } else {
    give(line_ + '\n', sink);
    line_.replace(0, line_.size() - overlap, "\n");
  }
}

void OutputLines::give(std::string_view text, const Sink& sink) {
  static const BuiltInRegex mpich_line{R"(^\[\d{1,6}\] )"};
  OutputLine line{without_returns(text)};
  if (text.find("</std") != std::string_view::npos) {
    OutputLines decoded;
    for (const char c : xml_as_tagged(text)) decoded.ends_line(c);
    sort_by_rank(decoded.line_, line.parts);
  } else if (text.find("<std") != std::string_view::npos) {
    sort_by_rank(text, line.parts);
  } else if (text.starts_with('[') && mpich_line.matches(text)) {
    add_parts(with_mpich_labels_resolved(text), line.parts);
  } else {
    add_parts(text, line.parts);
  }
  sink(line);
}

// Open MPI tags each block that it passes on. A tag in the middle of a line means that the writer
// of the text before it has not finished its own line.
void OutputLines::sort_by_rank(std::string_view text, std::vector<std::string>& parts) {
  static const BuiltInRegex tag{
      R"((?:\[?[A-Z][a-z][a-z] [A-Z][a-z][a-z] [ \d]\d \d\d:\d\d:\d\d \d{4}\]?)?)"
      R"((?:\[[\w.@-]+(?:,\d+)?\](?:\[[\w.-]+:\d+\])?)?<std(?:out|err|diag)>:)"};
  static const BuiltInRegex writer{R"((?:\[[\w.@-]+(?:,\d+)?\](?:\[.*\])?)?<std\w+>)"};
  auto current = tag.find(text);
  const std::string_view before =
      text.substr(0, current ? current->data() - text.data() : SIZE_MAX);
  add_parts(before, parts);
  while (current) {
    text.remove_prefix(current->data() + current->size() - text.data());
    const auto next = tag.find(text);
    const auto [entry, is_new] =
        held_.try_emplace(std::string{writer.find(*current).value_or("")}, *current);
    const std::string_view block = text.substr(0, next ? next->data() - text.data() : SIZE_MAX);
    entry->second += block;
    held_bytes_ += block.size() + (is_new ? current->size() : 0);
    if (!next) {
      add_parts(entry->second, parts);
      held_bytes_ -= entry->second.size();
      held_.erase(entry);
    }
    current = next;
  }
  if (held_bytes_ > longest_line) give_held(parts);
}

void OutputLines::give_held(std::vector<std::string>& parts) {
  for (const auto& [writer, text] : std::exchange(held_, {})) add_parts(text, parts);
  held_bytes_ = 0;
}

void OutputLines::finish(const Sink& sink) {
  if (!line_.empty()) give(std::exchange(line_, {}), sink);
  std::vector<std::string> parts;
  give_held(parts);
  for (const std::string& part : parts) sink({part, {part}});
}

OutputLine OutputLines::unfinished() const {
  constexpr std::size_t longest_prompt = 4_KiB;
  const std::string end =
      line_.size() <= longest_prompt ? line_ : '\n' + line_.substr(line_.size() - longest_prompt);
  OutputLine line{without_returns(end)};
  add_parts(end, line.parts);
  return line;
}

}  // namespace pairqual
