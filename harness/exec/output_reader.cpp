#include "harness/exec/output_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "reports/input/test_results.hpp"

namespace pairqual {
namespace {

constexpr std::size_t kept_at_each_end = 64_KiB;
constexpr std::size_t longest_line = 16_KiB;
constexpr std::size_t max_sub_cases = 10000;
// "2 passed, 1 skipped in 0.41s", with or without its row of = signs.
constexpr const char* pytest_totals = "^=* ?(([0-9]+ [a-z]+(, )?)+|no tests ran) in [0-9.]+ ?s";

bool holds(std::string_view line, std::string_view part) {
  return line.find(part) != std::string_view::npos;
}

void keep_first(std::string& kept, std::string_view line) {
  if (kept.empty()) kept = trim(line).substr(0, 300);
}

// Drops colour codes, NUL bytes and carriage returns.
std::string plain(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at, 2) == "\x1b[") {
      at = std::min(line.find_first_not_of("0123456789;", at + 2), line.size());
    } else if (line[at] != '\0' && line[at] != '\r') {
      text += line[at];
    }
  }
  return text;
}

// The test that a GoogleTest mark is about. The closing totals ("2 tests") name none.
std::optional<std::string> test_after(const std::string& line, std::string_view mark) {
  const std::size_t found = line.find(mark);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t start = found + mark.size();
  const std::string name = line.substr(start, line.find_first_of(" ,[", start) - start);
  return holds(name, ".") ? std::optional{name} : std::nullopt;
}

// In the words of GoogleTest, Python's unittest and CTest.
bool says_nothing_ran(std::string_view line) {
  constexpr auto phrases =
      names("[  PASSED  ] 0 tests", "Ran 0 tests in", "OK (skipped=", "NO TESTS RAN",
            "No tests were found", "The following tests did not run:");
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return holds(line, phrase); });
}

int badness(Outcome outcome) {
  return outcome == Outcome::pass ? 0 : outcome == Outcome::fail ? 2 : 1;
}

}  // namespace

OutputReader::Pattern::Pattern(std::string_view flag, const std::string& text, Use purpose)
    : name{fmt::format("{} '{}'", flag, text)}, use{purpose} {
  if (!text.empty()) regex.emplace(text, Regex::Reading::posix);
}

OutputReader::OutputReader(const OutputPatterns& patterns, const std::string& ready_pattern)
    : pytest_totals_{"the built-in pattern", pytest_totals, Pattern::Use::capture},
      skip_{"--skip-pattern", patterns.skip},
      pass_{"--pass-pattern", patterns.pass},
      fault_{"--fault-pattern", patterns.fault},
      bandwidth_{"--bandwidth-pattern", patterns.bandwidth, Pattern::Use::capture},
      ready_{"--server-ready", ready_pattern} {
  for (const auto& [name, pattern] : patterns.versions)
    versions_.emplace_back(name, Pattern{"--version-pattern", pattern, Pattern::Use::capture});
}

std::optional<std::string> OutputReader::find(Pattern& pattern, std::string_view line) {
  if (!pattern.regex) return std::nullopt;
  Regex& regex = *pattern.regex;
  const Seconds spent_before = regex.time_spent();
  SlowestPattern& slowest = found_.slowest_pattern;
  std::optional<std::string> found;
  try {
    if (pattern.use == Pattern::Use::detect) {
      if (regex.matches(line)) found = "";
    } else if (const auto groups = regex.find(line)) {
      found = groups->at(groups->size() > 1 && groups->at(1).data() != nullptr ? 1 : 0);
    }
  } catch (const SlowPatternError&) {
    slowest = {pattern.name, regex.lag(), true};
    pattern.regex.reset();
    return std::nullopt;
  }
  pattern_time_ += regex.time_spent() - spent_before;
  if (!slowest.given_up && regex.lag() > slowest.lag) slowest = {pattern.name, regex.lag()};
  return found;
}

void OutputReader::add(std::string_view bytes) {
  total_bytes_ += bytes.size();
  const std::string_view for_head = bytes.substr(0, kept_at_each_end - head_.size());
  head_ += for_head;
  tail_ += bytes.substr(for_head.size());
  if (tail_.size() > 2 * kept_at_each_end) tail_.erase(0, tail_.size() - kept_at_each_end);
  for (const char c : bytes) {
    if (c != '\n') line_ += c;
    if (c == '\n' || line_.size() == longest_line) read_line(plain(std::exchange(line_, {})));
  }
  ready_seen_ = ready_seen_ || find(ready_, plain(line_));  // a prompt may have no line end
}

void OutputReader::read_line(const std::string& line) {
  const std::string totals = holds(line, " in ") ? find(pytest_totals_, line).value_or("") : "";
  if (holds(totals, " failed") || holds(totals, " error")) keep_first(found_.failed, totals);
  const bool skips = announces_skip(line) || find(skip_, line) || says_nothing_ran(line) ||
                     (!totals.empty() && (holds(totals, " skipped") || !holds(totals, " passed")));
  if (skips) {
    keep_first(found_.skipped, line);
    for (const auto& [name, ranks] : unfinished_) {
      if (ranks > 0) note({name, Outcome::skip, std::string{trim(line).substr(0, 300)}});
    }
  }
  if (holds(line, " ] ")) read_test_marks(line);
  if (find(fault_, line)) keep_first(found_.first_fault, line);
  found_.pass_seen = found_.pass_seen || find(pass_, line);
  ready_seen_ = ready_seen_ || find(ready_, line);
  if (const auto text = find(bandwidth_, line)) {
    char* end = nullptr;
    const double number = std::strtod(text->c_str(), &end);
    if (!text->empty() && *end == '\0' && std::isfinite(number)) found_.bandwidth = number;
  }
  for (auto& [name, pattern] : versions_) {
    if (const auto version = find(pattern, line)) keep_first(found_.versions[name], *version);
  }
}

void OutputReader::read_test_marks(const std::string& line) {
  if (const auto name = test_after(line, "[ RUN      ] ");
      name && unfinished_.size() < max_sub_cases)
    ++unfinished_[*name];
  for (const auto& [mark, outcome] : {std::pair{"[       OK ] ", Outcome::pass},
                                      {"[  SKIPPED ] ", Outcome::skip},
                                      {"[  FAILED  ] ", Outcome::fail}}) {
    const auto name = test_after(line, mark);
    if (!name) continue;
    note({*name, outcome, outcome == Outcome::pass ? "" : std::string{trim(line).substr(0, 300)}});
    if (const auto open = unfinished_.find(*name); open != unfinished_.end() && open->second > 0)
      --open->second;
  }
}

void OutputReader::note(SubCase result) {
  if (result.outcome == Outcome::fail) keep_first(found_.failed, result.name + " failed");
  if (badness(result.outcome) == 1) keep_first(found_.skipped, result.name + " was skipped");
  if (position_.size() == max_sub_cases && !position_.contains(result.name)) return;
  const auto [entry, added] = position_.try_emplace(result.name, found_.sub_cases.size());
  if (added) return found_.sub_cases.push_back(std::move(result));
  // A results file is read last, and has the better message.
  SubCase& known = found_.sub_cases[entry->second];
  if (badness(result.outcome) > badness(known.outcome) ||
      (result.outcome == known.outcome && result.seconds > Seconds{})) {
    known = std::move(result);
  }
}

void OutputReader::add_results_in(const std::filesystem::path& folder) {
  for (const std::string& name : list_folder(folder)) {
    const bool xml = name.ends_with(".xml");
    std::error_code error;
    if (is_directory(symlink_status(folder / name, error))) add_results_in(folder / name);
    if (!(xml || name.ends_with(".json")) || !is_regular_file(folder / name, error)) continue;
    try {
      if (file_size(folder / name, error) > largest_results_document_bytes)
        throw InputError("it is larger than 64 MiB");
      const std::string text = read_input_file(folder / name);
      if (!trim(text).empty() && !holds(text, xml ? "<testsuite" : "\"testsuites\""))
        continue;  // other data
      const std::vector<TestResult> results = xml ? read_junit(text) : read_googletest(text);
      if (results.empty()) keep_first(found_.skipped, name + " holds no test");
      for (const TestResult& result : results)
        note({result.name, result.outcome, result.message, result.seconds});
    } catch (const InputError& problem) {
      keep_first(found_.unreadable, fmt::format("{}: {}", name, problem.what()));
    }
  }
}

ProgramFindings OutputReader::findings() {
  if (!line_.empty()) read_line(plain(std::exchange(line_, {})));
  ProgramFindings all = found_;
  // The judge turns these into failures if the program failed.
  for (const auto& [name, ranks] : unfinished_) {
    if (ranks == 0) continue;
    const SubCase open{name, Outcome::error, "it began and did not finish"};
    const auto known = position_.find(name);
    if (known == position_.end()) {
      all.sub_cases.push_back(open);
    } else if (all.sub_cases[known->second].outcome == Outcome::pass) {
      all.sub_cases[known->second] = open;  // another rank finished it
    }
    keep_first(all.skipped, name + " began and did not finish");
  }
  return all;
}

std::string OutputReader::kept_output() const {
  const std::string_view tail =
      std::string_view{tail_}.substr(tail_.size() - std::min(tail_.size(), kept_at_each_end));
  const std::uint64_t omitted = total_bytes_ - head_.size() - tail.size();
  return fmt::format("{}{}{}", head_,
                     omitted == 0 ? "" : fmt::format("\n[pairqual: {} bytes left out]\n", omitted),
                     tail);
}

}  // namespace pairqual
