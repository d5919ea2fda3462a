#include "matrix/records/variant.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

// A backslash stands before each of `signs`, so that different values never give the same text.
void append_escaped(std::string_view word, std::string_view signs, std::string& text) {
  for (const char c : word) {
    if (c == '\\' || signs.find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
}

// Takes a word and the sign that ends it.
std::string take_escaped(std::string_view& text, char sign) {
  std::string word;
  std::size_t at = 0;
  for (; at < text.size() && text[at] != sign; ++at) word += text[text[at] == '\\' ? ++at : at];
  text.remove_prefix(std::min(at + 1, text.size()));
  return word;
}

}  // namespace

Variant::Variant(const Values& values) {
  std::string text;
  for (const auto& [name, value] : values) {
    if (!text.empty()) text += ',';
    append_escaped(name, "=", text);
    text += '=';
    append_escaped(value, ",", text);
  }
  text_ = text;
}

Variant::Values Variant::values() const {
  Values values;
  for (std::string_view rest = text_; !rest.empty();) {
    std::string name = take_escaped(rest, '=');
    values[std::move(name)] = take_escaped(rest, ',');
  }
  return values;
}

std::string Variant::bracket_for(std::string_view case_name) const {
  if (const std::size_t slash = case_name.rfind('/'); slash != std::string_view::npos) {
    Values others = values();
    const auto size = others.find("size");
    if (size != others.end() && size->second == case_name.substr(slash + 1)) {
      others.erase(size);
      return others.empty() ? "" : "[" + Variant{others}.text() + "]";
    }
  }
  return "[" + text() + "]";
}

Interned Variant::added_to(Interned plain_case) const {
  if (empty()) return plain_case;
  std::string name = plain_case.str();
  return name.insert(std::min(name.find('/'), name.size()), bracket_for(name));
}

Interned Variant::removed_from(Interned case_name) const {
  if (empty()) return case_name;
  std::string name = case_name.str();
  const std::string bracket = bracket_for(name);
  const std::size_t at = name.find(bracket);
  return at == std::string::npos ? name : name.erase(at, bracket.size());
}

void Variant::json(JsonCursor& cursor) {
  Values all = values();
  transfer(cursor, all);
  if (cursor.reading()) *this = Variant{all};
}

bool case_matches(const std::string& pattern, const std::string& case_name) {
  if (pattern == case_name || glob_matches(pattern, case_name)) return true;
  static const BuiltInRegex values{R"(^[^[/]*\[[\w-]+=[^]]*\])"};
  const auto start =
      case_name.find('[') == std::string::npos ? std::nullopt : values.find(case_name);
  return start && glob_matches(pattern, case_name.substr(0, case_name.find('[')) +
                                            case_name.substr(start->size()));
}

}  // namespace pairqual
