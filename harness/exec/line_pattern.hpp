// A POSIX extended regular expression, as grep -E takes. std::regex overflows the stack on long
// lines.
#pragma once

#include <regex.h>

#include <memory>
#include <optional>
#include <string>

namespace pairqual {

class LinePattern {
 public:
  // An empty pattern matches nothing. Throws InputError.
  explicit LinePattern(const std::string& pattern);

  // The first group of the first match or, if there are no groups, the match.
  [[nodiscard]] std::optional<std::string> find_in(const std::string& line) const;

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace pairqual
