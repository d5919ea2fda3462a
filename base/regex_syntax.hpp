// Rewrites a user's pattern in terms that mean the same to RE2 and to PCRE2.
#pragma once

#include "base/regex.hpp"

namespace pairqual {

struct RegexTranslation {
  // For RE2. If `needs_backtracking`, it matches all that the pattern does, and more.
  std::string linear;
  // For PCRE2, with a callout wherever it can backtrack.
  std::string backtracking;
  bool needs_backtracking = false;
  std::size_t group_count = 0;
  std::string escape_unknown_to_grep;
};

// Throws InputError with the cause.
RegexTranslation translate_regex(std::string_view pattern, Regex::Reading reading);

}  // namespace pairqual
