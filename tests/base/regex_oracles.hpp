// Random patterns and lines, and what glibc's regexec and std::regex find in them.
#pragma once

#include <regex.h>

#include <regex>

#include "base/random.hpp"
#include "base/regex.hpp"

namespace pairqual::regex_oracles {

using Pieces = std::vector<std::string>;

// "1-3 2-3 none": where the match and each group lie. Empty if nothing matches.
using Spans = std::string;

inline Spans span(bool took_part, std::ptrdiff_t begin, std::ptrdiff_t size) {
  return took_part ? std::to_string(begin) + "-" + std::to_string(begin + size) + " " : "none ";
}

inline Spans found_by(Regex& regex, const std::string& line) {
  Spans spans;
  for (const std::string_view group : regex.find(line).value_or(Regex::Groups{})) {
    const bool took_part = group.data() != nullptr;
    spans += span(took_part, took_part ? group.data() - line.data() : 0, std::ssize(group));
  }
  return spans;
}

// The spans for each line, or nothing if the pattern is refused.
inline std::optional<std::vector<Spans>> found_by_glibc(const std::string& pattern,
                                                        const Pieces& lines) {
  regex_t regex;
  if (regcomp(&regex, pattern.c_str(), REG_EXTENDED) != 0) return std::nullopt;
  std::vector<Spans> all;
  for (const std::string& line : lines) {
    Spans& spans = all.emplace_back();
    std::vector<regmatch_t> groups(regex.re_nsub + 1);
    if (regexec(&regex, line.c_str(), groups.size(), groups.data(), 0) != 0) continue;
    for (const regmatch_t& group : groups)
      spans += span(group.rm_so >= 0, group.rm_so, group.rm_eo - group.rm_so);
  }
  regfree(&regex);
  return all;
}

inline std::optional<std::vector<Spans>> found_by_std(const std::string& pattern,
                                                      const Pieces& lines) try {
  const std::regex regex{pattern};
  std::vector<Spans> all;
  for (const std::string& line : lines) {
    Spans& spans = all.emplace_back();
    std::smatch groups;
    if (!std::regex_search(line, groups, regex)) continue;
    for (const auto& group : groups)
      spans += span(group.matched, group.first - line.begin(), group.length());
  }
  return all;
} catch (const std::regex_error&) {
  return std::nullopt;
}

class Generator {
 public:
  Generator(std::uint64_t seed, Regex::Reading reading)
      : random_{seed}, posix_{reading == Regex::Reading::posix} {}

  // Atoms, repeats and anchors around groups of alternatives. A group that can match nothing is
  // never repeated, and holds no anchor: there the libraries follow no common rule.
  std::string pattern() {
    std::string text;
    for (auto count = 1 + random_.below(4); count > 0; --count) {
      if (random_.chance(0.2)) text += anchor();
      if (random_.chance(0.4)) {
        text += "(" + word() + (random_.chance(0.6) ? "|" + word() : "") + ")";
        text += pick({"", "", "", "?", "+", "*"});
      } else {
        text += atom() + repeat();
      }
    }
    if (random_.chance(0.2)) text += anchor();
    return random_.chance(0.15) ? text + "|" + pattern() : text;
  }

  // Random syntax, much of it invalid.
  std::string noise() {
    std::string text;
    for (auto count = 1 + random_.below(7); count > 0; --count) {
      text += pick({"[", "[", "]", "]", "[^",        "\\",    "\\",    "-",    "a",  "A", "1",
                    "(", ")", "{", "}", ",",         "*",     "+",     "?",    "|",  ".", "^",
                    "$", "<", ":", "=", "[:alpha:]", "[.a.]", "[=a=]", "\xe4", "{1}"});
    }
    return text;
  }

  // The reader of a program's output removes line ends and NUL bytes.
  Pieces lines(std::size_t count) {
    Pieces all(count);
    for (std::string& line : all) {
      for (auto size = random_.below(9); size > 0; --size) {
        line += random_.chance(0.6) ? pick({"a", "a", "b", "1", " "})
                                    : pick({"A", "2", ".", "-", "_", "\\", "]", "[", ")", "<", "'",
                                            "\v", "\t", "y", "错", "锁", "\xe4", "\xff"});
        if (!posix_ && random_.chance(0.05)) line += pick({"\r", "\n", std::string(1, '\0')});
      }
    }
    return all;
  }

 private:
  std::string pick(const Pieces& pieces) { return pieces[random_.below(pieces.size())]; }

  std::string atom() {
    if (random_.chance(0.5)) return pick({"a", "a", "b", "1", " ", ".", "[ab]", "\\w"});
    if (random_.chance(0.7)) {
      return pick({"A",         "[aA]",    "[^a]",        "[0-9]",        "\\W",
                   "\\s",       "\\S",     "\\.",         "\\\\",         "\\y",
                   "\\-",       "]",       "[[:space:]]", "[^[:alpha:]]", "[[:punct:]1]",
                   "[[.a.]-b]", "[[=a=]]", "[\\.]",       "[a-]",         "[错]",
                   "错",        "锁",      "\xe4",        "[\x80-\xff]"});
    }
    return posix_
               ? pick({"[^\\]", "[]a]", "[^]a]", "[\\-a]", "[\\\\d]", "\\)", "\\A", "\\z"})
               : pick({"\\d", "\\D", "[\\d.]", "[^\\W1]", "[\\]a]", "[^]", "[]", "\\<", "\\'",
                       "\\x61", "\\u0061", "\\t", "\\v", "\\r", "\\0", "[[.hyphen.]]", "[[:d:]]"});
  }

  std::string repeat() {
    if (random_.chance(0.5)) return "";
    return pick({"*", "+", "?", "*", "+", "{2}", "{1,2}", "{2,}", "*?", "+?", "??", "{1,2}?", "++",
                 posix_ ? "{,2}" : "{0,2}"});
  }

  std::string word() {
    return atom() + pick({"", "", "+"}) + (random_.chance(0.5) ? atom() + repeat() : "");
  }

  std::string anchor() {
    if (random_.chance(0.4)) return pick({"^", "$", "\\b"});
    return posix_ ? pick({"\\<", "\\>", "\\<", "\\>", "\\`", "\\'"})
                  : pick({"\\B", "(?=" + word() + ")", "(?!" + word() + ")"});
  }

  Random random_;
  bool posix_;
};

}  // namespace pairqual::regex_oracles
