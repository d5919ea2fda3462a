#include "base/regex_syntax.hpp"

#include <fmt/format.h>

#include <bitset>
#include <cctype>
#include <regex>  // only for the names of classes and characters
#include <utility>

#include "base/text.hpp"

namespace pairqual {
namespace {

using ByteSet = std::bitset<256>;

ByteSet bytes_of_class(std::string_view name) {
  const std::regex_traits<char> traits;
  const auto mask = traits.lookup_classname(name.begin(), name.end());
  ByteSet bytes;
  for (std::size_t byte = 0; byte < bytes.size(); ++byte)
    bytes[byte] = traits.isctype(static_cast<char>(byte), mask);
  if (bytes.none()) throw InputError(fmt::format("there is no class [:{}:]", name));
  return bytes;
}

std::string spell_set(const ByteSet& bytes, bool negated = false) {
  if (bytes.none()) return spell_set(~bytes, !negated);
  std::string text = negated ? "[^" : "[";
  for (std::size_t first = 0; first < bytes.size(); ++first) {
    if (!bytes[first]) continue;
    std::size_t last = first;
    while (last + 1 < bytes.size() && bytes[last + 1]) ++last;
    text += fmt::format("\\x{:02x}-\\x{:02x}", first, last);
    first = last;
  }
  return text + "]";
}

class RegexTranslator {
 public:
  RegexTranslator(std::string_view pattern, Regex::Reading reading)
      : rest_{pattern}, posix_{reading == Regex::Reading::posix} {}

  RegexTranslation translate() {
    while (!rest_.empty()) {
      if (const auto count = take_count()) {
        repeat(*count);
      } else if (!take_anchor() && !take_group_mark()) {
        repeatable_ = here();
        take_atom();
      }
    }
    if (!open_groups_.empty()) throw InputError("a ( is not closed");
    return out_;
  }

 private:
  // Where something begins in both translations.
  struct Position {
    std::size_t linear = 0;
    std::size_t backtracking = 0;
    bool needs_group = false;  // before it can be repeated
    bool lookaround = false;
  };

  [[nodiscard]] Position here() const { return {out_.linear.size(), out_.backtracking.size()}; }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  unsigned char take_byte() {
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }

  std::string_view take_until(std::string_view closing) {
    const std::string_view text = rest_.substr(0, rest_.find(closing));
    rest_.remove_prefix(text.size());
    if (!take(closing)) throw InputError(fmt::format("a closing {} is missing", closing));
    return text;
  }

  void add(std::string_view both) { add(both, both); }
  void add(std::string_view linear, std::string_view backtracking) {
    out_.linear += linear;
    out_.backtracking += backtracking;
  }
  void add_beyond_re2(std::string_view looser, std::string_view exact) {
    out_.needs_backtracking = true;
    add(looser, exact);
  }

  std::optional<std::string> take_count() {
    for (const char* sign : {"*", "+", "?"}) {
      if (take(sign)) return sign;
    }
    if (!take("{")) return std::nullopt;
    const std::string_view text = take_until("}");
    const std::size_t comma = text.find(',');
    const auto min = comma == 0 ? 0 : to_number(text.substr(0, comma));
    const bool endless = text.ends_with(',') && comma + 1 == text.size();
    const auto max = endless ? min : to_number(text.substr(comma + 1));
    if (!min || !max || *min > *max || *max > UINT16_MAX)
      throw InputError(fmt::format("{{{}}} is not a valid count; for a plain {{ write \\{{", text));
    return endless ? fmt::format("{{{},}}", *min) : fmt::format("{{{},{}}}", *min, *max);
  }

  void repeat(std::string count) {
    if (!repeatable_) throw InputError("a *, +, ? or {...} has nothing to repeat");
    if (std::exchange(repeatable_->needs_group, true)) {
      out_.linear.insert(repeatable_->linear, "(?:");
      out_.backtracking.insert(repeatable_->backtracking, "(?:");
      add(")");
    }
    if (!posix_ && take("?")) count += '?';
    add(count, count + "(?C)");
  }

  // Takes what matches no byte, and so cannot be repeated.
  bool take_anchor() {
    if (take("^") || (posix_ && take("\\`"))) {
      add("\\A");
    } else if (take("$") || (posix_ && take("\\'"))) {
      add("\\z");
    } else if (posix_ && take("\\<")) {
      add_beyond_re2("\\b", "\\b(?=\\w)");
    } else if (posix_ && take("\\>")) {
      add_beyond_re2("\\b", "\\b(?!\\w)");
    } else if (const auto same = take_one_of({"|", "\\b", "\\B", "(?i)"})) {
      add(*same);
    } else {
      return false;
    }
    repeatable_.reset();
    return true;
  }

  std::optional<std::string_view> take_one_of(std::initializer_list<std::string_view> texts) {
    for (const std::string_view text : texts) {
      if (take(text)) return text;
    }
    return std::nullopt;
  }

  bool take_group_mark() {
    if (!open_groups_.empty() && take(")")) {
      repeatable_ = open_groups_.back();
      open_groups_.pop_back();
      add(")", "(?C))");
      if (!repeatable_->lookaround) return true;
      add("{0}", "");
    } else if (const auto look = take_one_of({"(?=", "(?!", "(?<=", "(?<!"})) {
      open_groups_.emplace_back(here()).lookaround = true;
      add_beyond_re2("(?:", *look);
    } else if (const auto opening = take_one_of({"(?:", "(?i:", "("})) {
      open_groups_.push_back(here());
      add(*opening);
      if (*opening == "(") ++out_.group_count;
    } else {
      return false;
    }
    repeatable_.reset();
    return true;
  }

  void take_atom() {
    if (take(".")) return add("[^\\n\\r]");
    if (take("[")) return add(take_brackets());
    if (const auto bytes = take_class_escape()) return add(spell_set(*bytes));
    if (rest_.size() > 1 && rest_[0] == '\\' && rest_[1] >= '1' && rest_[1] <= '9') {
      take("\\");
      return add_beyond_re2("(?s:.*)", fmt::format("\\g{{{}}}", take_byte() - '0'));
    }
    const unsigned char byte = take_character(true);
    const std::string text = fmt::format("\\x{:02x}", byte);
    // RE2 before 2024 misses "\xe4a|\xe4b": it looks for a shared plain prefix as UTF-8.
    add(byte < 0x80 ? text : "(?:" + text + "{1})", text);
  }

  std::optional<ByteSet> take_class_escape() {
    const auto escape = take_one_of({"\\d", "\\s", "\\w", "\\D", "\\S", "\\W"});
    if (!escape) return std::nullopt;
    const ByteSet bytes = bytes_of_class(escape->substr(1));
    return escape->back() < 'a' ? ~bytes : bytes;
  }

  // `backslash_quotes`: whether one that begins no escape makes the next byte plain, or is plain.
  unsigned char take_character(bool backslash_quotes) {
    const std::string_view start = rest_;
    if (const auto byte = take_byte_escape()) {
      out_.escape_unknown_to_grep = start.substr(0, start.size() - rest_.size());
      return *byte;
    }
    if (!posix_ && take("\\c")) throw InputError("\\c is not supported; write the byte as \\xHH");
    if (backslash_quotes && take("\\") && rest_.empty())
      throw InputError("it ends with a single \\");
    return take_byte();
  }

  std::optional<unsigned char> take_byte_escape() {
    if (rest_.size() < 2 || rest_[0] != '\\') return std::nullopt;
    const std::size_t named = std::string_view{"tnrfvb0"}.find(rest_[1]);
    if (named != std::string_view::npos && !(posix_ && rest_[1] == 'b')) {
      rest_.remove_prefix(2);
      return "\t\n\r\f\v\b"[named];
    }
    const std::size_t digits = rest_[1] == 'x' ? 2 : rest_[1] == 'u' ? 4 : 0;
    const auto code = to_number(rest_.substr(2, digits), 16);
    if (!code || rest_.size() < 2 + digits) return std::nullopt;
    if (*code > UINT8_MAX)
      throw InputError(fmt::format("{} is not one byte; write the character", rest_.substr(0, 6)));
    rest_.remove_prefix(2 + digits);
    return static_cast<unsigned char>(*code);
  }

  std::string take_brackets() {
    const bool negated = take("^");
    ByteSet bytes;
    for (bool first = true; (first && posix_) || !take("]"); first = false) {
      if (rest_.empty()) throw InputError("a [ is not closed");
      const std::string_view start = rest_.substr(0, 2);
      if (take("[:")) {
        bytes |= bytes_of_class(take_until(":]"));
      } else if (take("[=")) {
        const unsigned char byte = named_character(take_until("=]"));
        bytes.set(byte);
        if (!posix_) bytes.set(std::tolower(byte)).set(std::toupper(byte));
      } else if (const auto escaped = take_class_escape()) {
        bytes |= *escaped;
        if (lower_case(start) != "\\d") out_.escape_unknown_to_grep = start;
      } else {
        take_range(bytes);
      }
    }
    return spell_set(bytes, negated);
  }

  void take_range(ByteSet& bytes) {
    const auto take_end = [&] {
      if (take("[.")) return named_character(take_until(".]"));
      // In [\\d] the second backslash begins no escape.
      return take_character(!posix_ || (rest_.starts_with("\\\\") && !rest_.starts_with("\\\\-")));
    };
    const unsigned first = take_end();
    const bool is_range = rest_.size() > 1 && rest_[1] != ']' && take("-");
    if (is_range && take_class_escape()) throw InputError("a range in [...] ends with a class");
    const unsigned last = is_range ? take_end() : first;
    if (last < first) throw InputError("a range in [...] ends before it begins");
    for (unsigned byte = first; byte <= last; ++byte) bytes.set(byte);
  }

  static unsigned char named_character(std::string_view name) {
    if (name.size() == 1) return name.front();
    const std::string found =
        std::regex_traits<char>{}.lookup_collatename(name.begin(), name.end());
    if (found.empty()) throw InputError(fmt::format("no character is called '{}'", name));
    return found.front();
  }

  std::string_view rest_;
  bool posix_;
  RegexTranslation out_;
  std::optional<Position> repeatable_;
  std::vector<Position> open_groups_;
};

}  // namespace

RegexTranslation translate_regex(std::string_view pattern, Regex::Reading reading) {
  return RegexTranslator{pattern, reading}.translate();
}

}  // namespace pairqual
