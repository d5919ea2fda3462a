#include "harness/exec/telling_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/regex.hpp"
#include "base/text.hpp"

namespace pairqual {
namespace {

using Weight = TellingLines::Weight;

Weight weight_of(std::string_view line) {
  static const BuiltInRegexSet patterns{{
      // What a healthy program prints with the same words: a runner's marks, and counts of 0.
      R"((?i)\[ *(?:RUN|OK|SKIPPED|PASSED|FAILED|-+|=+) *\] |^Traceback \()"
      R"(|\b(?:0|no) (?:errors?|fail\w+|warnings?)\b)"
      R"(|\b(?:errors?|failed|failures?|warnings?) *[:=] *(?:0|none)(?:[ ,;)]|$))",

      R"((?i)\b(?:errors?|errno|fail(?:s|ed|ure)?|fatal|panic|abort(?:ed)?|assertion|exception)"
      R"(|segmentation fault|timed out|cannot|can't|could not|couldn't|unable to|refused|denied)"
      R"(|not found|no such|invalid|mismatch)\b|(?-i:[a-z](?:Error|Exception):|_ERR\b))",

      R"((?i)\b(?:warn|warning)\b)",
  }};
  constexpr std::array meanings{Weight::none, Weight::error, Weight::warning};
  const std::vector<int> found = patterns.matches(line);
  return found.empty() ? Weight::none : meanings.at(found.front());
}

}  // namespace

std::string_view as_quote(std::string_view line) {
  constexpr std::size_t longest_quote = 300;
  return trim(trim(line).substr(0, longest_quote));
}

TellingLines::Quote TellingLines::take(std::string_view line, bool is_fault) {
  constexpr int kept_of_each_weight = 4;
  constexpr std::uint64_t lines_around = 2;
  line = as_quote(line);
  if (line.empty()) return {};
  recent_.at(++count_ % recent_.size()) = line;
  if (count_ <= keep_until_) kept_[count_] = line;
  const std::string heading = std::exchange(heading_, {});
  const Weight weight = is_fault          ? Weight::fault
                        : heading.empty() ? weight_of(line)
                                          : Weight::error;
  if (weight == Weight::none) return {};
  if ((heading.empty() || is_fault) && kept_of_weight_[weight] < kept_of_each_weight) {
    const bool first_fault = ++kept_of_weight_[weight] == 1 && is_fault;
    keep_recent(kept_, first_fault ? lines_around + 1 : 1);
    if (first_fault) keep_until_ = count_ + lines_around;
  }
  // GoogleTest says on the next lines what failed.
  if (!is_fault && line.ends_with(": Failure")) {
    heading_ = line;
    if (kept_.contains(count_)) keep_until_ = count_ + 2 * lines_around + 1;
    return {};
  }
  Quote quote{weight, heading.empty() || is_fault ? std::string{line}
                                                  : fmt::format("{}: {}", heading, line)};
  best_.keep_better(quote);
  return quote;
}

void TellingLines::keep_recent(std::map<std::uint64_t, std::string>& into,
                               std::uint64_t lines) const {
  for (std::uint64_t back = 0; back < std::min(lines, count_); ++back)
    into[count_ - back] = recent_.at((count_ - back) % recent_.size());
}

std::vector<std::string> TellingLines::excerpt() const {
  std::map<std::uint64_t, std::string> chosen = kept_;
  keep_recent(chosen, recent_.size());
  std::vector<std::string> lines;
  std::uint64_t previous = 0;
  for (const auto& [number, text] : chosen) {
    if (std::exchange(previous, number) + 1 != number) lines.emplace_back("...");
    lines.push_back(text);
  }
  return lines;
}

}  // namespace pairqual
