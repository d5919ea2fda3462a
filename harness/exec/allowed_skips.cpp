#include "harness/exec/allowed_skips.hpp"

#include <algorithm>

#include "base/regex.hpp"
#include "base/text.hpp"

namespace pairqual {

bool AllowedSkips::allow(const std::string& test) const {
  return std::ranges::any_of(globs_,
                             [&](const std::string& glob) { return glob_matches(glob, test); });
}

void AllowedSkips::hear_runner(std::string_view line) {
  static const BuiltInRegex of_googletest{R"(\[  SKIPPED \] |:\d+: Skipped$)"};
  static const BuiltInRegex count{
      R"(\] \d{1,9} test|\b\d{1,9} (?:subtests? )?skipped|skipped[= ]\d{1,9})"};
  static const BuiltInRegex digits{R"(\d+)"};
  const std::uint64_t stated =
      to_number(digits.find(count.find(line).value_or("1")).value_or("")).value_or(1);
  Account& account = of_googletest.matches(line) ? googletest_ : others_;
  if (stated < account.stated) return;
  account.stated = stated;
  account.line = line;
}

void AllowedSkips::excuse(const std::string& test, bool in_results_file) {
  (in_results_file ? others_ : googletest_).excused.insert(test);
}

std::string AllowedSkips::unexcused() const {
  if (others_.stated > others_.excused.size()) return others_.line;
  // With --gtest_brief, GoogleTest's tests too have names only in its results file.
  const std::size_t excused = std::max(googletest_.excused.size(), others_.excused.size());
  return googletest_.stated > excused ? googletest_.line : "";
}

}  // namespace pairqual
