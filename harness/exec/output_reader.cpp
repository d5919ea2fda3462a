#include "harness/exec/output_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/sorted.hpp"
#include "base/text.hpp"
#include "reports/input/test_results.hpp"
#include "reports/input/text_file.hpp"

namespace pairqual {
namespace {

constexpr std::size_t kept_at_each_end = 64_KiB;
constexpr std::size_t max_sub_cases = 10000;

void keep_first(std::string& kept, std::string_view line) {
  if (kept.empty()) kept = as_quote(line);
}

// The test that a GoogleTest mark is about. The closing totals ("2 tests") name none.
std::optional<std::string> test_after(std::string_view line, std::string_view mark) {
  constexpr std::size_t longest_name = 1024;
  const std::size_t found = line.find(mark);
  if (found == std::string_view::npos) return std::nullopt;
  const std::string_view rest = line.substr(found + mark.size(), longest_name);
  const std::string name{rest.substr(0, rest.find_first_of(" ,["))};
  return name.find('.') != std::string::npos ? std::optional{name} : std::nullopt;
}

// And is not, for example, a column's heading.
bool is_meant_as_figure(std::string_view text) {
  static const BuiltInRegex figure{R"((?i)\d|^(?:[-+]?(?:nan|inf|infinity)|n/a)$)"};
  return figure.matches(trim(text));
}

std::optional<double> finite_figure(std::string_view figure) {
  const std::string text{trim(figure)};
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' && std::isfinite(number) ? std::optional{number} : std::nullopt;
}

int badness(Outcome outcome) {
  return outcome == Outcome::pass ? 0 : outcome == Outcome::fail ? 2 : 1;
}

// Whether a file holds results, and not other data. One that ends too early to tell does.
bool may_hold_results(std::string_view text, bool xml) {
  static const BuiltInRegex junit{
      R"((?i)[<:]test(?:suite|case)|^(?:\s|<\?[^>]*>?|<!--[^>]*>?)*(?:<[!a-z-]*)?$)"};
  if (xml) return junit.matches(text);
  text = trim(text);
  return text.empty() || text.find("\"testsuites\"") != std::string_view::npos ||
         (text.starts_with('{') && !text.ends_with('}'));
}

}  // namespace

OutputReader::Pattern::Pattern(std::string_view flag, const std::string& text, Use purpose)
    : name{fmt::format("{} '{}'", flag, text)}, use{purpose} {
  if (!text.empty()) regex.emplace(text, Regex::Reading::posix);
}

OutputReader::OutputReader(const OutputPatterns& patterns, const std::string& ready_pattern)
    : skip_{"--skip-pattern", patterns.skip, Pattern::Use::detect_trouble},
      pass_{"--pass-pattern", patterns.pass},
      fault_{"--fault-pattern", patterns.fault, Pattern::Use::detect_trouble},
      bandwidth_{"--bandwidth-pattern", patterns.bandwidth, Pattern::Use::capture},
      latency_{"--latency-pattern", patterns.latency, Pattern::Use::capture},
      size_{"--size-pattern", patterns.size, Pattern::Use::capture},
      error_{"--error-pattern", patterns.error, Pattern::Use::detect_trouble},
      ready_{"--server-ready", ready_pattern},
      allowed_skips_{patterns.allowed_skips} {
  for (const auto& [name, pattern] : patterns.versions)
    versions_.emplace_back(name, Pattern{"--version-pattern", pattern, Pattern::Use::capture});
}

std::optional<std::string_view> OutputReader::search(Pattern& pattern, std::string_view text) {
  if (!pattern.regex) return std::nullopt;
  Regex& regex = *pattern.regex;
  const Seconds spent_before = regex.time_spent();
  regex.set_max_lag(
      std::clamp(regex.lag() + time_left_, harmless_pattern_lag, Regex::default_max_lag));
  std::optional<std::string_view> found;
  bool given_up = false;
  try {
    if (pattern.use != Pattern::Use::capture) {
      if (regex.matches(text)) found = text;
    } else if (const auto groups = regex.find(text)) {
      found = groups->at(groups->size() > 1 && groups->at(1).data() != nullptr ? 1 : 0);
    }
  } catch (const SlowPatternError&) {
    given_up = true;
  }
  time_left_ -= regex.time_spent() - spent_before;
  SlowestPattern& slowest = found_.slowest_pattern;
  if (!slowest.given_up && (given_up || regex.lag() > slowest.lag))
    slowest = {pattern.name, regex.lag(), given_up};
  if (given_up) pattern.regex.reset();
  return found;
}

void OutputReader::for_each_match(
    Pattern& pattern, const OutputLine& line,
    const std::function<void(std::string_view text, std::string_view captured)>& found) {
  if (!pattern.regex) return;
  const Prefixes prefixes =
      pattern.use == Pattern::Use::detect_trouble ? Prefixes::likely : Prefixes::sure;
  bool any = false;
  for (const std::string& part : line.parts) {
    std::array<std::string_view, max_line_prefixes + 1> forms{part};
    std::size_t count = 1;
    for (; count < forms.size(); ++count) {
      const auto rest = after_prefix(forms.at(count - 1), prefixes);
      if (!rest) break;
      forms.at(count) = *rest;
    }
    // The program's own text comes first, so that a rank's number is not taken for a figure.
    std::optional<std::string_view> match;
    while (!match && count > 0) match = search(pattern, forms.at(--count));
    if (match) found(part, *match);
    any = any || match;
  }
  if (any || (line.parts.size() == 1 && line.parts.front() == line.whole)) return;
  if (const auto match = search(pattern, line.whole)) found(line.whole, *match);
}

void OutputReader::add(std::string_view bytes) {
  total_bytes_ += bytes.size();
  const std::string_view for_head = bytes.substr(0, kept_at_each_end - head_.size());
  head_ += for_head;
  tail_ += bytes.substr(for_head.size());
  if (tail_.size() > 2 * kept_at_each_end) tail_.erase(0, tail_.size() - kept_at_each_end);
  lines_.add(bytes, [this](const OutputLine& line) { read_line(line); });
  if (ready_.regex && !ready_seen_)
    for_each_match(ready_, lines_.unfinished(), [this](auto, auto) { ready_seen_ = true; });
}

void OutputReader::read_line(const OutputLine& line) {
  for_each_match(skip_, line, [this](auto text, auto) { note_skip(text); });
  std::vector<const char*> faults;  // where the parts that match start
  for_each_match(fault_, line, [&](auto text, auto) {
    faults.push_back(text.data());
    note_fault(text);
  });
  for (const std::string& part : line.parts) {
    const TellingLines::Quote quote =
        telling_.take(part, contains(faults, part.data()) || contains(faults, line.whole.data()));
    // Ranks are seldom in more than a few tests at once.
    constexpr std::size_t most_tests_at_once = 16;
    if (open_tests_.size() <= most_tests_at_once) {
      for (auto& entry : open_tests_) entry.second.trouble.keep_better(quote);
    }
    const std::string_view text = without_prefixes(part);
    if (runners_.take(text)) note_skip(text);
    if (runners_.skipped() != runners_last_skip_)
      allowed_skips_.hear_runner(runners_last_skip_ = runners_.skipped());
    for (std::string_view rest = text; rest.find(" ] ") != std::string_view::npos;)
      read_test_marks(take_first_report(rest));
  }
  if (!found_.pass_seen)
    for_each_match(pass_, line, [this](auto, auto) { found_.pass_seen = true; });
  if (!ready_seen_) for_each_match(ready_, line, [this](auto, auto) { ready_seen_ = true; });
  for_each_match(error_, line, [this](auto text, auto) { keep_first(found_.first_error, text); });
  read_figures(line);
  for (auto& entry : versions_) {
    for_each_match(entry.second, line,
                   [&](auto, auto version) { keep_first(found_.versions[entry.first], version); });
  }
}

void OutputReader::read_figures(const OutputLine& line) {
  SizeRow row;
  for_each_match(bandwidth_, line, [&](auto text, auto figure) {
    if (!is_meant_as_figure(figure)) return;
    note_bandwidth(text, figure);
    row.bandwidth = found_.bandwidth;
  });
  for_each_match(latency_, line, [&](auto, auto figure) {
    if (is_meant_as_figure(figure)) row.latency = found_.latency = finite_figure(figure);
  });
  if (!row.bandwidth && !row.latency) return;
  for_each_match(size_, line,
                 [&](auto, auto bytes) { row.bytes = to_number(trim(bytes)).value_or(0); });
  if (row.bytes == 0) return;
  const auto known = std::ranges::find(found_.rows, row.bytes, &SizeRow::bytes);
  if (known != found_.rows.end()) {
    if (row.bandwidth) known->bandwidth = row.bandwidth;
    if (row.latency) known->latency = row.latency;
  } else if (found_.rows.size() < max_sub_cases) {
    found_.rows.push_back(row);
  }
}

void OutputReader::note_fault(std::string_view line) {
  if (!std::exchange(fault_line_is_whole_, true)) found_.first_fault = as_quote(line);
}

// A buffer may have cut the line anywhere, so the match must not depend on its ending there.
void OutputReader::look_for_fault_in_unfinished_line() {
  if (has_fault() || fault_.name.find("(?!") != std::string::npos) return;
  const OutputLine unfinished = lines_.unfinished();
  if (unfinished.whole.empty()) return;
  for (const char* rest : {"", "0", "x", "\n"}) {
    const std::string longer = unfinished.whole + rest;
    bool matches = false;
    for_each_match(fault_, {longer, {longer}}, [&](auto, auto) { matches = true; });
    if (!matches) return;
  }
  keep_first(found_.first_fault, unfinished.whole);
}

// A table of message sizes may start with 0, so only the same rank's later figure replaces one.
void OutputReader::note_bandwidth(std::string_view line, std::string_view figure) {
  static const BuiltInRegex message_size{R"(^\[?\d{4,}\]?:?$)"};
  found_.bandwidth = finite_figure(figure);
  const std::string writer = writer_of(line);
  if (message_size.matches(writer)) idle_ranks_.clear();  // so "8:" was no rank either
  if (found_.bandwidth.value_or(0) > 0) {
    idle_ranks_.erase(writer);
  } else if (!writer.empty() && idle_ranks_.size() < max_sub_cases) {
    idle_ranks_[writer] = found_.bandwidth;
  }
}

// A test that is under way may go on to report a pass.
void OutputReader::note_skip(std::string_view line) {
  const auto is_allowed = [&](const auto& entry) { return allowed_skips_.allow(entry.first); };
  if (open_tests_.empty() || !std::ranges::all_of(open_tests_, is_allowed))
    keep_first(found_.skipped, line);
  last_skip_ = as_quote(line);
  ++skips_;
}

void OutputReader::read_test_marks(std::string_view line) {
  if (const auto name = test_after(line, "[ RUN      ] ");
      name && open_tests_.size() < max_sub_cases)
    ++open_tests_.try_emplace(*name, OpenTest{0, skips_, has_fault()}).first->second.ranks;
  for (const auto& [mark, outcome] : {std::pair{"[       OK ] ", Outcome::pass},
                                      {"[  SKIPPED ] ", Outcome::skip},
                                      {"[  FAILED  ] ", Outcome::fail}}) {
    const auto name = test_after(line, mark);
    if (!name) continue;
    const auto open = open_tests_.find(*name);
    std::string_view reason = outcome == Outcome::pass ? "" : as_quote(line);
    if (outcome == Outcome::fail && open != open_tests_.end() && !open->second.trouble.text.empty())
      reason = open->second.trouble.text;
    note({*name, outcome, std::string{reason}});
    if (open == open_tests_.end()) continue;
    if (open->second.skips_before < skips_) note({*name, Outcome::skip, last_skip_});
    if (--open->second.ranks == 0) open_tests_.erase(open);
  }
}

void OutputReader::note(SubCase result, bool in_results_file) {
  if (result.outcome == Outcome::fail) keep_first(found_.failed, result.name + " failed");
  if (result.outcome == Outcome::error)
    keep_first(found_.skipped, fmt::format("{}: {}", result.name, result.reason));
  if (result.outcome == Outcome::skip && allowed_skips_.allow(result.name)) {
    allowed_skips_.excuse(result.name, in_results_file);
  } else if (badness(result.outcome) == 1) {
    keep_first(found_.skipped, result.name + " was skipped");
  }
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
    const std::filesystem::path path = folder / name;
    const std::string suffix = lower_case(path.extension().string());
    const bool xml = suffix == ".xml";
    std::error_code error;
    if (is_directory(symlink_status(path, error))) add_results_in(path);
    if (!(xml || suffix == ".json") || !is_regular_file(path, error)) continue;
    try {
      if (file_size(path, error) > largest_results_document_bytes)
        throw InputError("it is larger than 64 MiB");
      const std::string text = read_doubtful_text_file(path, {}).text;
      if (!may_hold_results(text, xml)) continue;
      const std::vector<TestResult> results = xml ? read_junit(text) : read_googletest(text);
      if (results.empty()) keep_first(found_.skipped, name + " holds no test");
      for (const TestResult& result : results)
        note({result.name, result.outcome, result.message, result.seconds}, true);
    } catch (const InputError& problem) {
      keep_first(found_.unreadable, fmt::format("{}: {}", name, problem.what()));
    }
  }
}

// The judge turns these into failures if the program failed.
void OutputReader::add_open_tests(ProgramFindings& all) const {
  for (const auto& [name, test] : open_tests_) {
    SubCase open{name, Outcome::error, "it began and did not finish"};
    if (test.skips_before < skips_) {
      open = {name, Outcome::skip, last_skip_};
    } else if (test.after_the_fault && test.trouble.weight < TellingLines::Weight::error) {
      open = {name, Outcome::skip, "it began after the fault, and did not finish"};
    }
    const auto known = position_.find(name);
    if (known == position_.end()) {
      all.sub_cases.push_back(open);
    } else if (all.sub_cases[known->second].outcome == Outcome::pass) {
      all.sub_cases[known->second] = open;  // another rank finished it
    }
    keep_first(all.skipped, name + " began and did not finish");
  }
}

void OutputReader::excuse_skips(ProgramFindings& all) const {
  keep_first(all.skipped, allowed_skips_.unexcused());
  const auto first = std::ranges::find(all.sub_cases, Outcome::skip, &SubCase::outcome);
  if (first == all.sub_cases.end()) return;
  // Leave to skip must not turn a launch that tested nothing into a pass.
  if (!contains(all.sub_cases, Outcome::pass, &SubCase::outcome))
    return keep_first(all.skipped, first->name + " was skipped, and no other test passed");
  for (SubCase& test : all.sub_cases) {
    if (test.outcome != Outcome::skip || !allowed_skips_.allow(test.name)) continue;
    test.outcome = Outcome::not_applicable;
    test.reason = "skipped, as --allow-skip permits";
  }
}

ProgramFindings OutputReader::findings() {
  lines_.finish([this](const OutputLine& line) { read_line(line); });
  return findings_so_far();
}

ProgramFindings OutputReader::findings_so_far() const {
  ProgramFindings all = found_;
  if (!idle_ranks_.empty()) all.bandwidth = idle_ranks_.begin()->second;
  add_open_tests(all);
  excuse_skips(all);
  all.error_line = telling_.best();
  all.last_line = telling_.last();
  all.telling_lines = telling_.excerpt();
  keep_first(all.failed, runners_.failed());
  all.unfinished = runners_.unfinished();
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
