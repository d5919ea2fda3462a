#include "harness/exec/line_pattern.hpp"

#include <fmt/core.h>

#include <array>

#include "base/errors.hpp"

namespace pairqual {

LinePattern::LinePattern(const std::string& pattern) {
  if (pattern.empty()) return;
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED)) {
    std::array<char, 256> cause{};
    regerror(error, compiled.get(), cause.data(), cause.size());
    throw InputError(
        fmt::format("'{}' is not an extended regular expression: {}", pattern, cause.data()));
  }
  compiled_ = {compiled.release(), [](regex_t* done) {
                 const std::unique_ptr<regex_t> owner{done};
                 regfree(done);
               }};
}

std::optional<std::string> LinePattern::find_in(const std::string& line) const {
  std::array<regmatch_t, 2> found{};
  if (!compiled_ || regexec(compiled_.get(), line.c_str(), found.size(), found.data(), 0) != 0)
    return std::nullopt;
  const regmatch_t& part = found[1].rm_so >= 0 ? found[1] : found[0];
  return line.substr(part.rm_so, part.rm_eo - part.rm_so);
}

}  // namespace pairqual
